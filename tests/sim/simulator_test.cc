
#include "emul/sim/kernels.h"
#include "tests/model/sample_models.h"
#include "tests/sim/loaded_model.h"
#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

TEST_CASE("A paused run resumes where it stopped, even in another simulator") {
  const LoadedModel loaded(SlowModel(5, 1, 3));
  loaded.SetInput(0, TextBytes("abc"));
  for (size_t next = 0; next < loaded.program.size(); ++next) {
    CHECK(Must(sim::Simulator(2).Run(loaded.program, loaded.segments, next, true)) == next + 1);
  }
  CHECK(AsText(loaded.Output(0)) == "fgh");
}

TEST_CASE("Weights that are rewritten between runs take effect") {
  const LoadedModel loaded(CountingModel(1, 3));
  sim::Simulator simulator(1);
  loaded.SetInput(0, TextBytes("abc"));
  loaded.Run(simulator);
  loaded.segments[kSampleWeights]['b'] = std::byte{'!'};
  loaded.Run(simulator);
  CHECK(AsText(loaded.Output(0)) == "b!d");
}

TEST_CASE("A run whose segments are short or missing is refused before it writes") {
  LoadedModel loaded(CountingModel(2, 8));
  const Bytes scratch(loaded.segments[kSampleScratch].begin(),
                      loaded.segments[kSampleScratch].end());
  const auto refusal = [&](size_t first) {
    const Error error =
        MustFail(sim::Simulator(1).Run(loaded.program, loaded.segments, first, false));
    CHECK(error.code == EINVAL);
    return error.reason;
  };
  CHECK_THAT(refusal(3), Mentions("cannot resume at instruction 3"));
  loaded.segments[kSampleOutput] = loaded.segments[kSampleOutput].first(7);
  CHECK_THAT(refusal(0), Mentions("output of instruction 1") && Mentions("segment 3 of 7 bytes"));
  loaded.segments.pop_back();
  CHECK_THAT(refusal(0), Mentions("in segment 3, but the request has 3"));
  CHECK(Difference(loaded.segments[kSampleScratch], scratch) == kSame);
}

// The two files hold every operation and kind of the first release, and what it computed. They are
// never made again: a change that fails here breaks models that users have stored.
TEST_CASE("A stored program of version 1 gives the results that it always gave") {
  for (const sim::Kernels& kernels : sim::AvailableKernels()) {
    CAPTURE(kernels.name);
    const LoadedModel loaded(FileBytes(SourcePath("tests/sim/fixtures/version1.tvn")));
    sim::Simulator simulator(1, kernels);
    loaded.Run(simulator);
    CHECK(Difference(loaded.Output(0),
                     FileBytes(SourcePath("tests/sim/fixtures/version1.output"))) == kSame);
  }
}

}  // namespace
}  // namespace trinity::test
