#include "emul/sim/timing/timing.h"

#include <random>

#include "emul/sim/timing/cost.h"
#include "model/instruction.h"
#include "model/layer_table.h"
#include "profile/rec_file.h"
#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using model::Shape;
using model::Unit;
using model::WorkKind;
using model::Workload;
using profile::Block;
using profile::Profile;
using profile::Record;
using sim::EstimateProfile;

const sim::Machine kBig = sim::BuiltInMachine(8);
const sim::Machine kSmall = sim::BuiltInMachine(2);

// Reads segment 1 and writes segment 2, with weights in segment 0 and a byte for each element.
Workload Layer(WorkKind kind, Shape in, Shape out, uint32_t window = 1) {
  Workload work{.name = "OP_I8",
                .kind = kind,
                .unit = kind <= WorkKind::kPooling ? Unit::kNna : Unit::kDsp,
                .input_shape = in,
                .output_shape = out,
                .window_height = window,
                .window_width = window,
                .inputs = {{{1, 0, in.elements()}}},
                .output = {2, 0, out.elements()}};
  if (kind <= WorkKind::kMatrix) {
    const uint64_t depth = kind == WorkKind::kDepthwise ? 1 : in.channels;
    work.weights.bytes = depth * window * window * out.channels;
    work.macs = out.elements() / out.channels * work.weights.bytes;
  }
  return work;
}

Workload Conv(uint32_t side, uint32_t in, uint32_t out, uint32_t window = 1) {
  return Layer(WorkKind::kConvolution, {1, side, side, in}, {1, side, side, out}, window);
}

Workload After(const Workload& producer, Workload consumer) {
  consumer.inputs[0] = producer.output;
  consumer.output.segment = producer.output.segment + 1;
  consumer.weights.segment = 100 + consumer.output.segment;
  return consumer;
}

// Chains of layers from tiny to far larger than any on-chip memory.
std::vector<Workload> RandomProgram(uint32_t seed) {
  std::mt19937 random(seed);
  const auto up_to = [&](uint32_t bits) {
    const uint32_t limit = 2U << (random() % bits);
    return 1 + static_cast<uint32_t>(random() % limit);
  };
  std::vector<Workload> program;
  Shape shape{1, up_to(8), up_to(8), up_to(11)};
  for (uint32_t count = up_to(4); count > 0; --count) {
    const auto kind = static_cast<WorkKind>(random() % 9);
    const Shape in = shape;
    if (kind == WorkKind::kConvolution || kind == WorkKind::kMatrix) shape.channels = up_to(11);
    const bool windowed = kind <= WorkKind::kPooling && kind != WorkKind::kMatrix;
    Workload work = Layer(kind, in, shape, windowed ? up_to(2) : 1);
    if (!program.empty()) work = After(program.back(), work);
    if (kind == WorkKind::kElementwise && !program.empty()) {
      work.inputs[1] = program[random() % program.size()].output;
    }
    program.push_back(work);
  }
  return program;
}

// The first law that the profile breaks, if any.
std::string BrokenLaw(const std::vector<Workload>& program, const Profile& profile) {
  const sim::Machine& machine = *profile.machine;
  std::array<int64_t, 3> stage_free_at{};  // compute, load and store, over both engines
  std::vector<profile::Totals> totals(program.size());
  std::vector<int64_t> stored_at(program.size());
  for (const Record& record : profile.records) {
    const auto cycles = static_cast<uint64_t>(record.cycles());
    const size_t stage = profile::IndexOf(record.block) % 3;
    if (record.end > profile.total_cycles) return "a record ends after the request";
    if (record.macs > cycles * machine.PeakMacsPerCycle()) return "faster than the array";
    if (record.dram_bytes > cycles * machine.dram_bytes_per_cycle) return "faster than DRAM";
    if (record.start < stage_free_at[stage]) return "overlap within a block or channel";
    if (stage == 0 && record.start < stage_free_at[1]) return "computed before it was loaded";
    if (stage == 2 && record.start < stage_free_at[0]) return "stored before it was computed";
    const Workload& work = program[record.instruction];
    profile::Totals& sum = totals[record.instruction];
    // The first load is of weights, if there are any; the first input may still be on the chip.
    const bool loads_inputs = stage == 1 && sum.dram_read + record.dram_bytes > work.weights.bytes;
    if (loads_inputs && record.instruction > 0 && work.inputs[1].bytes == 0 &&
        record.start < stored_at[record.instruction - 1]) {
      return "loaded before it was stored";
    }
    if (stage == 2) stored_at[record.instruction] = record.end;
    stage_free_at[stage] = record.end;
    sum.Add(record);
  }
  for (size_t i = 0; i < program.size(); ++i) {
    const Workload& work = program[i];
    const uint64_t operands = work.weights.bytes + work.inputs[0].bytes + work.inputs[1].bytes;
    const bool tiled = profile.instructions[i].tiles > 1;
    const uint64_t memory = work.unit == Unit::kNna ? machine.sram_bytes : machine.dspm_bytes;
    if (totals[i].macs != work.macs) return "MACs do not add up";
    const bool may_stay = i + 1 < program.size();
    if (totals[i].dram_write != work.output.bytes && !(may_stay && totals[i].dram_write == 0)) {
      return "stores do not add up";
    }
    if (i > 0 && totals[i - 1].dram_write == 0 &&
        (program[i - 1].unit != work.unit || work.inputs[0].bytes > memory)) {
      return "an input is neither on the chip nor in DRAM";
    }
    if (totals[i].dram_read < (i == 0 ? operands : work.weights.bytes) ||
        (!tiled && totals[i].dram_read > operands)) {
      return "loads do not add up";
    }
  }
  return "none";
}

TEST_CASE("a convolution loads, computes and stores, as worked by hand") {
  // 4096 bytes each of weights, input and output, at 16 a cycle; 64 pixels on a full array.
  const Profile profile = EstimateProfile(std::vector{Conv(8, 64, 64)}, kBig);
  CHECK(profile.records == std::vector<Record>{{Block::kNnaDmaIn, 0, 0, 356, 4096, 4096},
                                               {Block::kNnaDmaIn, 0, 356, 712, 4096, 4096},
                                               {Block::kNna, 0, 712, 976, 0, 0, 262'144},
                                               {Block::kNnaDmaOut, 0, 976, 1332, 4096, 4096}});
  CHECK(profile.total_cycles == 1332);
}

TEST_CASE("compute cycles follow how well a layer fills its engine") {
  const Shape image{1, 10, 10, 64};
  Workload grouped = Conv(10, 64, 64);
  grouped.macs /= 4;
  Workload transposed = Layer(WorkKind::kConvolution, image, {1, 20, 20, 64}, 2);
  transposed.name = "TCONV_I8";
  transposed.macs /= 4;
  const std::vector<std::tuple<std::string, Workload, uint64_t, uint64_t>> cases{
      {"full", Conv(10, 64, 64, 3), 900, 3600},
      {"three input channels", Conv(10, 3, 32, 3), 900, 900},
      {"one channel too many", Conv(10, 65, 64), 200, 600},
      {"four groups", grouped, 400, 400},
      {"transposed", transposed, 400, 1600},
      {"depthwise", Layer(WorkKind::kDepthwise, image, image, 3), 900, 1800},
      {"matrix", Layer(WorkKind::kMatrix, {1, 1, 1, 640}, {1, 1, 1, 128}), 20, 80},
      {"pooling", Layer(WorkKind::kPooling, image, {1, 5, 5, 64}, 2), 100, 200},
      {"reduction", Layer(WorkKind::kReduction, image, {1, 1, 1, 64}), 100, 200},
      {"softmax", Layer(WorkKind::kSoftmax, {1, 1, 1, 1001}, {1, 1, 1, 1001}), 64, 128},
  };
  for (const auto& [name, work, big, small] : cases) {
    INFO(name);
    CHECK(sim::ComputeCycles(work, kBig) == big);
    CHECK(sim::ComputeCycles(work, kSmall) == small);
  }
}

TEST_CASE("wide numbers take a pass for each byte, and products of matrices use the array") {
  using namespace model;
  using enum NumberType;
  const Slide ten{.input = 10, .output = 10};
  const MatrixProduct::Input bytes{.coding = {kInt8}};
  const auto [opcode, operation, cycles] = GENERATE_COPY(table<Opcode, Operation, uint64_t>({
      {Opcode::kConvolution, WideConvolution{1, ten, ten, 64, 64}, 200},
      {Opcode::kConvolution, WideConvolution{1, ten, ten, 64, 64, 4, {kInt8}}, 400},
      {MatrixProduct::kOpcode, MatrixProduct{1, 10, 64, 128, bytes, bytes}, 20},
      {MatrixProduct::kOpcode, MatrixProduct{1, 10, 64, 128}, 80},
      // Ten steps of four gates, each of which multiplies 64 inputs and 64 results.
      {Lstm::kOpcode, Lstm{1, 10, 64, 64, 64}, 80},
      {OpcodeFor(Opcode::kAdd, kFloat32), PlainBinary{.count = 640}, 40},
      {TopPositions::kOpcode, TopPositions{kInt8, 1, 640, 5}, 30},
  }));
  const Instruction instruction{opcode, operation, {{{0}, {1}, {2}, {3}}}};
  const std::vector work = WorkloadsOf(Must(DecodeProgram(EncodeProgram({&instruction, 1}))));
  CHECK(sim::ComputeCycles(work[0], kBig) == cycles);
  CHECK(BrokenLaw(work, EstimateProfile(work, kBig)) == "none");
}

TEST_CASE("tensors that outgrow on-chip memory are tiled, and part of them is read again") {
  // 64 KiB in, 64 KiB out and 36 KiB of weights. An input row is 2 KiB.
  const Workload work = Conv(32, 64, 64, 3);
  CHECK(sim::ChooseTiling(work, 164 << 10).tiles == 1);
  // Two stripes share two rows.
  CHECK(sim::ChooseTiling(work, 128 << 10).tiles == 2);
  CHECK(sim::ChooseTiling(work, 128 << 10).reread_bytes == 4 << 10);
  // Four stripes and two groups. The input once more (76 KiB) beats the weights thrice (108 KiB).
  CHECK(sim::ChooseTiling(work, 64 << 10).tiles == 8);
  CHECK(sim::ChooseTiling(work, 64 << 10).reread_bytes == (12 + 76) << 10);
}

TEST_CASE("the next layer's weights load during a computation, and its input stays on the chip") {
  const Workload first = Conv(8, 64, 64);
  const Profile profile = EstimateProfile(std::vector{first, After(first, first)}, kBig);
  CHECK(std::vector(profile.records.begin() + 3, profile.records.end()) ==
        std::vector<Record>{{Block::kNnaDmaIn, 1, 712, 1068, 4096, 4096},
                            {Block::kNna, 1, 1068, 1332, 0, 0, 262'144},
                            {Block::kNnaDmaOut, 1, 1332, 1688, 4096, 4096}});
}

TEST_CASE("a large layer's transfers hide behind its computation") {
  // Five slices of 7373 cycles. Only the weights, the first load and the last store show.
  const Profile profile = EstimateProfile(std::vector{Conv(64, 64, 64, 3)}, kBig);
  CHECK(profile.total_cycles == (100 + 2304) + (100 + 3277) + 200 + 5 * 7373 + (100 + 3277));
}

TEST_CASE("random programs keep the laws, and 2 TOPS is never faster than 8") {
  for (uint32_t seed = 0; seed < 500; ++seed) {
    INFO("seed " << seed);
    const std::vector<Workload> program = RandomProgram(seed);
    const Profile big = EstimateProfile(program, kBig);
    const Profile small = EstimateProfile(program, kSmall);
    REQUIRE(BrokenLaw(program, big) == "none");
    REQUIRE(BrokenLaw(program, small) == "none");
    REQUIRE(small.total_cycles >= big.total_cycles);
  }
}

TEST_CASE("the longest and heaviest program on the slowest machine still makes a valid file") {
  Workload work = Layer(WorkKind::kConvolution, {1, 1 << 15, 1, 1 << 16}, {1, 1 << 15, 1, 1 << 16});
  work.window_height = work.window_width = UINT32_MAX;
  work.macs = uint64_t{1} << 48;
  const sim::Machine slowest{"", 1, 1, 1, 1, 1024, 1024, 1, 1'000'000, 1'000'000, 1};
  const Profile profile = EstimateProfile(std::vector(model::kMaxInstructions, work), slowest);
  CHECK(profile.records.size() == profile::kMaxRecords);
  CHECK(Must(profile::DecodeRec(EncodeRec(profile))).total_cycles == profile.total_cycles);
}

TEST_CASE("instructions take the name of their own layer, where the table has it") {
  Profile profile = EstimateProfile(std::vector(4, Conv(8, 8, 8)), kBig);
  sim::NameLayers({.layers = {{9, "late"}, {3, "folded"}, {5, std::string(5000, 'x')}},
                   .origins = {{0, {5, 3}}, {1, {9}}, {2, {9}}, {3, {4}}, {77, {3}}}},
                  profile);
  CHECK(profile.layers == std::vector<std::string>{std::string(1024, 'x'), "late"});
  CHECK(profile.instructions[2].layer == 1);
  CHECK(profile.instructions[3].layer == profile::kNoLayer);
}

TEST_CASE("a machine file changes the figures that it gives") {
  const TempDir dir;
  const std::string text =
      "\xEF\xBB\xBF[Machine]\r\nname = wide bus\r\nDRAM_bytes_per_cycle = 64\r\n";
  const sim::Machine machine = Must(ReadMachineFile(dir.Write("m.ini", text), kBig));
  CHECK(std::string(machine.name) == "wide bus");
  CHECK(EstimateProfile(std::vector{Conv(8, 64, 64)}, machine).total_cycles == 3 * 164 + 264);
}

TEST_CASE("a bad machine file is refused with its name and key") {
  const auto [text, reason] = GENERATE(table<std::string, std::string>({
      {"[machine]\nmac_rows = 0\n", "m.ini: mac_rows must be a whole number from 1"},
      {"[machine]\nclock_mhz = fast\n", "not 'fast'"},
      {"[machine]\nrows = 8\n", "unknown key 'machine.rows'"},
  }));
  const TempDir dir;
  CHECK_THAT(MustFail(ReadMachineFile(dir.Write("m.ini", text), kBig)).reason, Mentions(reason));
}

}  // namespace
}  // namespace trinity::test
