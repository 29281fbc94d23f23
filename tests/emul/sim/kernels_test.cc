// Seeded property tests of the kernels, in memory whose edges are guarded.
#include "emul/sim/kernels.h"

#include "emul/sim/folding.h"
#include "emul/sim/thread_pool.h"
#include "emul/sim/tiling.h"
#include "tests/emul/sim/loaded_model.h"
#include "tests/emul/sim/random_operations.h"
#include "tests/support/catch.h"

namespace trinity::test {
namespace {

using namespace model;

constexpr size_t kOperations = std::variant_size_v<Operation>;

// One segment for each role, of just the size that the operation needs.
struct Memory {
  Memory(const Operation& operation, RandomOperations& random, bool at_front) {
    for (const uint64_t span : SpansOf(operation)) {
      random.FillWithNoise(segments.emplace_back(guarded.emplace_back(span, at_front).bytes()));
    }
  }

  sim::Operands operands() const {
    const auto start = [&](Role role) { return reinterpret_cast<uint8_t*>(segments[role].data()); };
    return {start(kInput), start(kSecondInput), start(kWeights), start(kOutput)};
  }

  std::vector<GuardedMemory> guarded;
  std::vector<MutableByteView> segments;
};

void CheckAgainstReference(const Operation& operation, const Memory& memory,
                           sim::ThreadPool& pool) {
  Must(CheckOperation(operation));
  const MutableByteView output = memory.segments[kOutput];
  const Bytes before(output.begin(), output.end());
  const bool has_result = sim::RunReference(operation, memory.operands()).has_value();
  const Bytes expected(output.begin(), output.end());
  for (const sim::Kernels& kernels : sim::AvailableKernels()) {
    if (kernels.name == "reference") continue;
    CAPTURE(kernels.name);
    std::ranges::copy(before, output.begin());
    REQUIRE(kernels.Plan(operation, pool)(memory.operands(), pool).has_value() == has_result);
    REQUIRE(Difference(output, expected) == kSame);
  }
}

// The scripts that emulate a processor say which kernels they are there to test.
TEST_CASE("The kernels start with the processor's fastest, and end with the reference") {
  const std::span all = sim::AvailableKernels();
  if (const char* fastest = getenv("TRIV2_FASTEST_KERNELS")) CHECK(all.front().name == fastest);
  CHECK(all.back().name == "reference");
  CHECK(all.back().planners.empty());
}

TEST_CASE("Vector kernels equal the reference, whatever their operands hold") {
  sim::ThreadPool one_thread(1);
  sim::ThreadPool three_threads(3);
  for (size_t index = 0; index < kOperations; ++index) {
    const bool intricate =
        index == Operation(Convolution{}).index() || index == Operation(WideConvolution{}).index();
    const uint32_t rounds = intricate ? 1000 : 250;
    for (uint32_t seed = 0; seed < rounds; ++seed) {
      CAPTURE(index, seed);
      RandomOperations random(seed + Catch::rngSeed() * rounds);
      const Operation operation = random.Make(index);
      REQUIRE(operation.index() == index);
      const Memory memory(operation, random, seed % 5 == 0);
      if (seed % 4 != 0) {
        random.MakePlausible(operation, memory.segments);
      }
      CheckAgainstReference(operation, memory, seed % 3 == 0 ? one_thread : three_threads);
    }
  }
}

TEST_CASE("Vector kernels equal the reference at extreme sizes") {
  const Slide far{.input = 3,
                  .output = 2,
                  .taps = 2,
                  .stride = 1 << 29,
                  .dilation = 1 << 29,
                  .padding = 1 << 29};
  const Slide wide{.input = 9, .output = 60, .taps = 2, .stride = 1 << 15};
  const Slide whole{.input = 200, .taps = 200};
  const Operation operation = GENERATE_COPY(values<Operation>({
      Convolution{.rows = far, .input_channels = 3, .output_channels = 5},
      Convolution{.columns = far, .input_channels = 3, .output_channels = 5},
      Convolution{.columns = wide, .input_channels = 9, .output_channels = 9, .depthwise = 1},
      Convolution{
          .columns = {.input = 7, .output = 7}, .input_channels = 30001, .output_channels = 17},
      Pool{.kind = Pool::Kind::kAverage, .rows = whole, .columns = whole, .channels = 2},
      Pool{.kind = Pool::Kind::kAverage,
           .rows = whole,
           .columns = {.input = 163, .taps = 163},
           .channels = 9},
      Reduce{.kind = Reduce::Kind::kArgMax, .outer = 3, .count = 256, .output_bytes = 4},
      Reduce{.outer = 3, .count = 40000, .scale = {1 << 30, -14}},
      Softmax{.rows = 9000, .depth = 2},
      Softmax{.rows = 9000, .depth = 2, .input_is_signed = 1},
      Softmax{.rows = 2, .depth = 4096},
      Softmax{.rows = 2, .depth = 9000},
      WideConvolution{
          .rows = far, .columns = far, .input_channels = 6, .output_channels = 9, .groups = 3},
      WideConvolution{.rows = whole,
                      .columns = {.input = 3, .taps = 3},
                      .input_channels = 5,
                      .output_channels = 5,
                      .groups = 5},
      WideConvolution{.input_channels = 300001, .output_channels = 2},
      ChannelConvolution{{.columns = far, .input_channels = 3, .output_channels = 5}},
      Int16Convolution{.rows = far, .columns = far, .input_channels = 3, .output_channels = 5},
      Int16Convolution{.rows = whole,
                       .columns = {.input = 5, .taps = 5},
                       .input_channels = 9,
                       .output_channels = 9,
                       .depthwise = 1},
      RealAverage{.rows = whole, .columns = whole, .channels = 2},
      Standardize{.pixels = 70000, .channels = 3, .output = {.scale = 0.001F}},
      WidePool{.kind = Pool::Kind::kAverage, .rows = whole, .columns = whole, .channels = 2},
  }));
  RandomOperations random(1);
  const Memory memory(operation, random, false);
  random.MakePlausible(operation, memory.segments);
  sim::ThreadPool pool(2);
  CheckAgainstReference(operation, memory, pool);
}

TEST_CASE("The largest sums that a 3x3 convolution can reach are exact") {
  const Slide slide{.input = 8, .output = 6, .taps = 3};
  const Convolution op{.rows = slide,
                       .columns = slide,
                       .input_channels = GENERATE(916U, 918U),
                       .weight_zero_point = -128};
  RandomOperations random(1);
  const Memory memory(op, random, false);
  std::ranges::fill(memory.segments[kInput], std::byte{255});
  std::ranges::fill(memory.segments[kWeights], std::byte{127});
  const PanelHeader header{.multiplier = {1 << 30}, .shift = {-21}};
  std::ranges::copy(BytesOf(header), memory.segments[kWeights].begin());
  sim::ThreadPool pool(1);
  CheckAgainstReference(op, memory, pool);
  CHECK(memory.segments[kOutput][0] == std::byte{128});
}

TEST_CASE("Convolutions are exact when every byte and zero point is at an end of its range") {
  const Slide slide{.input = 5, .output = 5, .taps = 5, .padding = 2};
  const uint32_t depthwise = GENERATE(0U, 1U);
  const uint32_t is_signed = GENERATE(0U, 1U);
  const uint32_t channels = depthwise != 0 ? 70 : 21;
  const Coding range{is_signed};
  sim::ThreadPool pool(1);
  RandomOperations random(1);
  for (uint32_t ends = 0; ends < 16; ++ends) {
    CAPTURE(depthwise, is_signed, ends);
    const auto end = [&](int bit, Coding of) {
      return (ends >> bit & 1) != 0 ? of.highest() : of.lowest();
    };
    const Convolution op{1,
                         slide,
                         slide,
                         channels,
                         channels,
                         depthwise,
                         {is_signed, end(0, range)},
                         end(1, Coding{1}),
                         {{1}, INT8_MIN, INT8_MAX}};
    const Memory memory(op, random, false);
    std::ranges::fill(memory.segments[kInput], static_cast<std::byte>(end(2, range)));
    std::ranges::fill(memory.segments[kWeights], static_cast<std::byte>(end(3, Coding{1})));
    // The bias cancels the middle pixel's sum, so that an error of one shows in its bytes.
    const int32_t product =
        (end(2, range) - end(0, range)) * (end(3, Coding{1}) - end(1, Coding{1}));
    PanelHeader header;
    header.bias.fill(7 - product * static_cast<int32_t>(op.depth()));
    header.multiplier.fill(1 << 30);
    header.shift.fill(1);
    for (size_t panel = 0; panel < op.panels(); ++panel) {
      std::ranges::copy(BytesOf(header), &memory.segments[kWeights][panel * op.panel_bytes()]);
    }
    CheckAgainstReference(op, memory, pool);
    CHECK(memory.segments[kOutput][12 * channels + channels - 1] == std::byte{7});
  }
}

TEST_CASE("A planned convolution sees weights that have been rewritten since") {
  const Slide slide{.input = 64, .output = 64, .taps = 3, .padding = 1};
  // Folded, ordinary and depthwise.
  const auto [channels, depthwise] =
      GENERATE(table<uint32_t, uint32_t>({{2, 0}, {12, 0}, {12, 1}}));
  const Convolution op{1, slide, slide, channels, channels, depthwise};
  RandomOperations random(1);
  const Memory memory(op, random, false);
  const MutableByteView output = memory.segments[kOutput];
  sim::ThreadPool pool(1);
  for (const sim::Kernels& kernels : sim::AvailableKernels()) {
    CAPTURE(kernels.name, channels, depthwise);
    const sim::Kernel planned = kernels.Plan(op, pool);
    Must(planned(memory.operands(), pool));
    const Bytes before(output.begin(), output.end());
    random.FillWithNoise(memory.segments[kWeights]);
    random.MakePlausible(op, memory.segments);
    Must(sim::RunReference(op, memory.operands()));
    const Bytes expected(output.begin(), output.end());
    REQUIRE(Difference(expected, before) != kSame);
    Must(planned(memory.operands(), pool));
    CHECK(Difference(output, expected) == kSame);
  }
}

TEST_CASE("A convolution with few channels is folded into one that fills a vector") {
  const Slide slide{.input = 96, .output = 48, .taps = 3, .stride = 2, .padding = 1};
  const Convolution op{1, slide, slide, 5, 2, 0, {1, -7}, 9};
  const sim::Planner plain = [](const Operation& folded, const sim::ThreadPool& pool) {
    CHECK(std::get<Convolution>(folded).output_channels == 16);
    return sim::AvailableKernels().back().Plan(folded, pool);
  };
  RandomOperations random(1);
  const Memory memory(op, random, false);
  random.MakePlausible(op, memory.segments);
  const MutableByteView output = memory.segments[kOutput];
  sim::ThreadPool pool(1);
  const sim::Kernel kernel = sim::PlanFolding(op, pool, plain, 16);
  REQUIRE(kernel);
  Must(kernel(memory.operands(), pool));
  const Bytes folded(output.begin(), output.end());
  Must(sim::RunReference(op, memory.operands()));
  CHECK(Difference(folded, output) == kSame);
}

TEST_CASE("Sums of 16-bit products are exact far beyond 32 bits") {
  constexpr uint32_t kDepth = 4096;
  const bool of_shorts = GENERATE(false, true);
  const WideCoding second{of_shorts ? NumberType::kInt16 : NumberType::kInt8};
  const MatrixProduct op{.rows = 7,
                         .depth = kDepth,
                         .columns = 3,
                         .second = {.coding = second},
                         .scale = {1 << 30, of_shorts ? -27 : -19},
                         .accumulator = Accumulator::k64Bits};
  RandomOperations random(1);
  const Memory memory(op, random, false);
  // Every number is the lowest of its type.
  for (const Role role : {kInput, kSecondInput}) {
    for (size_t i = 0; std::byte & byte : memory.segments[role]) {
      byte = i++ % 2 == 1 || (role == kSecondInput && !of_shorts) ? std::byte{0x80} : std::byte{0};
    }
  }
  sim::ThreadPool pool(1);
  CheckAgainstReference(op, memory, pool);
  CHECK(Load<int16_t>(memory.segments[kOutput]) == 1 << 14);
}

TEST_CASE("The largest sums that weights of 16 bits can reach are exact") {
  constexpr uint32_t kDepth = 4096;
  // Between them, these give a weight's high and low bytes their extremes.
  const int16_t weight = GENERATE(as<int16_t>(), -32768, 32767, 32640);
  const Int16Convolution op{.columns = {.input = 7, .output = 7}, .input_channels = kDepth};
  RandomOperations random(1);
  const Memory memory(op, random, false);
  for (const auto& [role, number] : {std::pair{kInput, int16_t{INT16_MIN}}, {kWeights, weight}}) {
    for (size_t at = 0; at < memory.segments[role].size(); at += sizeof number) {
      std::memcpy(&memory.segments[role][at], &number, sizeof number);
    }
  }
  const WidePanelHeader header{.multiplier = {1 << 30}, .shift = {-27}};
  std::ranges::copy(BytesOf(header), memory.segments[kWeights].begin());
  sim::ThreadPool pool(1);
  CheckAgainstReference(op, memory, pool);
  CHECK(Load<int16_t>(memory.segments[kOutput]) == -weight / 2);
}

// A client may give one buffer for every segment, and then a kernel rewrites its own operands.
TEST_CASE("Kernels stay in bounds while their operands change under them") {
  sim::ThreadPool pool(1);
  for (uint32_t seed = 0; seed < 30 * kOperations; ++seed) {
    RandomOperations random(seed);
    const Operation operation = random.Make(seed % kOperations);
    const Spans spans = SpansOf(operation);
    const GuardedMemory memory(std::ranges::max(spans));
    const auto at_end = [&](Role role) {
      return reinterpret_cast<uint8_t*>(memory.bytes().last(spans[role]).data());
    };
    random.FillWithNoise(memory.bytes());
    const ByteView untouched = memory.bytes().first(memory.bytes().size() - spans[kOutput]);
    const Bytes before(untouched.begin(), untouched.end());
    for (const sim::Kernels& kernels : sim::AvailableKernels()) {
      kernels.Plan(operation, pool)(
          {at_end(kInput), at_end(kSecondInput), at_end(kWeights), at_end(kOutput)}, pool);
    }
    REQUIRE(Difference(untouched, before) == kSame);
  }
}

TEST_CASE("A damaged instruction is refused, or runs as the reference does") {
  constexpr std::array<uint32_t, 12> kWords{0,   1,   2,       3,         31,       32,
                                            255, 256, 1 << 16, INT32_MAX, 1U << 31, UINT32_MAX};
  sim::ThreadPool pool(2);
  int refused = 0;
  int ran = 0;
  for (uint32_t seed = 0; seed < 400 * kOperations; ++seed) {
    CAPTURE(seed);
    RandomOperations random(seed);
    Operation operation = random.Make(seed % kOperations);
    const MutableByteView fields =
        std::visit([](auto& op) { return MutableBytesOf(op); }, operation);
    const size_t field = random.Between(0, static_cast<int32_t>(fields.size() / 4 - 1));
    std::memcpy(&fields[4 * field], &kWords[random.Between(0, kWords.size() - 1)], 4);
    const Instruction instruction{Opcode::kAdd, operation, {{{0}, {1}, {2}, {3}}}};
    const auto program = DecodeProgram(EncodeProgram({&instruction, 1}));
    if (!program) {
      ++refused;
      continue;
    }
    const Workload work = WorkloadsOf(*program)[0];
    if (std::max({std::ranges::max(SpansOf(operation)), work.macs / 8,
                  work.output_shape.elements()}) > 20000) {
      continue;
    }
    CheckAgainstReference(operation, Memory(operation, random, seed % 2 == 0), pool);
    ++ran;
  }
  CHECK(refused > 1000);
  CHECK(ran > 1000);
}

TEST_CASE("A stride far wider than the window is not staged, but a wide dilation in real use is") {
  const sim::ThreadPool pool(1);
  const auto is_staged = [&](const Slide& columns) {
    return sim::PlanTiling({.columns = columns}, sim::PairForm(16), pool).has_value();
  };
  CHECK_FALSE(is_staged({.input = 7, .output = 5, .taps = 2, .stride = 1 << 18}));
  CHECK(is_staged({.input = 33, .output = 33, .taps = 3, .dilation = 36, .padding = 36}));
}

TEST_CASE("More threads than cores run each task exactly once, awake or from sleep") {
  sim::ThreadPool pool(8);
  for (size_t round = 0; round < 3000; ++round) {
    std::vector<int> runs(round % 40);
    pool.Run(runs.size(), 8, [&](size_t task, sim::Scratch&) {
      if (round % 500 == 39) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++runs[task];
    });
    REQUIRE(std::ranges::count(runs, 1) == std::ssize(runs));
    if (round % 3 == 0) pool.Rest();
  }
}

}  // namespace
}  // namespace trinity::test
