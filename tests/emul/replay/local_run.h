// Runs that go straight to a back end, without a device.
#pragma once

#include "emul/worker/replay/replay.h"
#include "model/tvn.h"
#include "tests/model/sample_models.h"
#include "tests/profile/sample.h"
#include "tests/support/catch.h"

namespace trinity::test {

// A sample model in memory, with 10 as the first byte of its input.
struct LocalRun {
  explicit LocalRun(const Bytes& file) {
    const model::Tvn tvn = Must(model::ParseTvn(file));
    header = tvn.meta;
    program.assign(tvn.program.begin(), tvn.program.end());
    for (uint32_t i = 0; i < header.segment_num; ++i) segments.emplace_back(header.segment_size[i]);
    std::ranges::copy(tvn.weights, segments[kSampleWeights].begin());
    segments[kSampleInput][0] = std::byte{10};
  }

  emul::MappedRun AsRun() {
    return {.program = program,
            .metadata = MutableBytesOf(header),
            .segments = {segments.begin(), segments.end()}};
  }

  Result<profile::Profile> On(emul::Backend& backend) {
    return *std::get<emul::SharedProfile>(TRY(backend.Execute(AsRun(), false)));
  }

  Result<profile::Profile> Replay(const std::string& folder, uint32_t tops = 8) {
    return On(*emul::MakeReplayBackend(folder, tops));
  }

  int FirstOutputByte() const { return static_cast<int>(segments[kSampleOutput][0]); }

  npubin_meta header;
  Bytes program;
  std::vector<Bytes> segments;
};

// Fills the output with the input's first byte plus 100, which no sample model does.
struct PlusHundred : emul::Backend {
  Result<Ending> Execute(const emul::MappedRun& run, const std::atomic<bool>& /*pause*/) override {
    const auto first = static_cast<int>(run.segments[kSampleInput][0]);
    std::ranges::fill(run.segments[kSampleOutput], static_cast<std::byte>(first + 100));
    return std::make_shared<const profile::Profile>(profile);
  }

  profile::Profile profile = SampleProfile();
};

inline Result<profile::Profile> Record(LocalRun run, const std::string& folder, uint32_t tops = 8,
                                       const PlusHundred& backend = {}) {
  return run.On(*emul::MakeRecorder(std::make_unique<PlusHundred>(backend), folder, tops));
}

}  // namespace trinity::test
