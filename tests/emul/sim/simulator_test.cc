
#include "emul/sim/kernels.h"
#include "tests/emul/sim/loaded_model.h"
#include "tests/model/sample_models.h"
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

// Runs one instruction on int32 inputs, and returns its int32 output.
Result<std::vector<int32_t>> RunOnIntegers(model::Opcode opcode, const model::Operation& operation,
                                           std::vector<int32_t> first,
                                           std::vector<int32_t> second) {
  const model::Instruction instruction{opcode, operation, {{{0}, {1}, {}, {2}}}};
  std::vector<int32_t> output(SpansOf(operation)[model::kOutput] / sizeof(int32_t));
  const auto bytes = [](auto& numbers) { return std::as_writable_bytes(std::span(numbers)); };
  TRY(sim::Simulator(1).Run(Must(model::DecodeProgram(model::EncodeProgram({&instruction, 1}))),
                            std::array{bytes(first), bytes(second), bytes(output)}, 0, false));
  return output;
}

TEST_CASE("An index outside its axis fails the run, and is named") {
  const auto gather = [](int32_t row, int32_t column) {
    return RunOnIntegers(model::IndexedCopy::kOpcode,
                         model::IndexedCopy{.run = 4, .rank = 2, .sizes = {2, 3, 1, 1, 1, 1, 1, 1}},
                         {10, 11, 12, 13, 14, 15}, {row, column});
  };
  CHECK(Must(gather(1, 2)) == std::vector{15});
  // Element 3 exists, but not in row 0.
  CHECK_THAT(MustFail(gather(0, 3)).reason,
             Mentions("instruction 0 (GATHER_I8): the index 3 is outside an axis of size 3"));
  CHECK_THAT(MustFail(gather(-1, 0)).reason, Mentions("the index -1"));
}

TEST_CASE("Integer division floors, wraps at the lowest number, and fails for zero") {
  const auto divide = [](const std::vector<int32_t>& divisors) {
    const model::PlainBinary op{
        model::Pairing::kFloorDivide, model::NumberType::kInt32, 3, {3}, {3}};
    return RunOnIntegers(model::Opcode::kFloorDivide, op, {7, -7, INT32_MIN}, divisors);
  };
  CHECK(Must(divide({2, 2, -1})) == std::vector{3, -4, INT32_MIN});
  CHECK_THAT(MustFail(divide({2, 0, 1})).reason, Mentions("divided by zero"));
}

TEST_CASE("A program that an earlier release compiled gives its model's outputs") {
  const std::string name = GENERATE("mcunet_detect", "mlperf_kws", "mlperf_resnet8",
                                    "selfie_landscape", "split_concat", "ssd_slim_face");
  const auto program = TestDataPath("released/a5bc3f3/" + name + ".tvn");
  const auto cases = TestDataPath("models/" + name);
  if (!program || !cases) return;
  const LoadedModel loaded(FileBytes(*program));
  for (const int number : {0, 1}) {
    CAPTURE(name, number);
    const auto file = [&](const char* side, size_t index) {
      return FileBytes(fmt::format("{}/case{}/{}{}.bin", *cases, number, side, index));
    };
    for (size_t i = 0; i < loaded.inputs.size(); ++i) loaded.SetInput(i, file("input", i));
    loaded.Run();
    for (size_t i = 0; i < loaded.outputs.size(); ++i) {
      CHECK(Difference(loaded.Output(i), file("output", i)) == kSame);
    }
  }
}

// The files hold every operation and kind, and what the release that brought it computed. Only the
// functions of the C library are left out. The files are never made again: a change that fails here
// breaks models that users have stored.
TEST_CASE("A stored program of version 1 gives the results that it always gave") {
  const std::string stem =
      SourcePath("tests/emul/sim/stored/") + GENERATE("version1", "version1_wide");
  for (const sim::Kernels& kernels : sim::AvailableKernels()) {
    CAPTURE(stem, kernels.name);
    const LoadedModel loaded(FileBytes(stem + ".tvn"));
    sim::Simulator simulator(1, kernels);
    loaded.Run(simulator);
    CHECK(Difference(loaded.Output(0), FileBytes(stem + ".output")) == kSame);
  }
}

}  // namespace
}  // namespace trinity::test
