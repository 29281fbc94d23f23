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

  // Until the first step has run, all bytes of the scratch segment are alike.
  bool HasBegun() const {
    const ByteView scratch = segments[kSampleScratch].mapping.bytes();
    return std::memcmp(scratch.data(), &scratch[1], scratch.size() - 1) != 0;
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
