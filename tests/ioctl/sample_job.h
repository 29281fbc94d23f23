#pragma once

#include "model/tvn.h"
#include "tests/model/sample_models.h"
#include "tests/support/catch.h"
#include "tests/support/raw_client.h"

namespace trinity::test {

// One of the sample models, loaded, with 10 as the first byte of its input.
class SampleJob : public RawJob {
 public:
  SampleJob(const RawDevice& device, const Bytes& file)
      : SampleJob(device, Must(model::ParseTvn(file))) {}

  int FirstByteOf(SampleSegment segment) const { return segments[segment].As<uint8_t>(); }

  // Any instruction writes to the scratch segment.
  bool HasBegun() const {
    return std::ranges::any_of(segments[kSampleScratch].mapping.bytes(),
                               [](std::byte byte) { return byte != std::byte{0}; });
  }

 private:
  SampleJob(const RawDevice& device, const model::Tvn& tvn)
      : RawJob(device, tvn.program,
               {tvn.meta.segment_size, tvn.meta.segment_size + tvn.meta.segment_num},
               BytesOf(tvn.meta)) {
    std::ranges::copy(tvn.weights, segments[kSampleWeights].mapping.bytes().begin());
    segments[kSampleInput].As<uint8_t>() = 10;
  }
};

}  // namespace trinity::test
