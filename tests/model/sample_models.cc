#include "tests/model/sample_models.h"

#include "model/instruction.h"
#include "model/layer_table.h"
#include "model/tvn.h"

namespace trinity::test {
namespace {

using namespace model;

// A window that slides over padding does much work in little memory.
Convolution Busywork(uint32_t mega_macs) {
  return {.rows = {.input = 16, .output = mega_macs, .taps = 16},
          .columns = {.input = 16, .output = 16, .taps = 16},
          .input_channels = 16,
          .output_channels = 16};
}

// Its operands go at the end of the scratch segment, which grows.
Instruction PlaceBusywork(uint32_t mega_macs, uint64_t& scratch) {
  Instruction busywork{Opcode::kConvolution, Busywork(mega_macs)};
  for (const Role role : kRoles) {
    busywork.operands[role] = {kSampleScratch, static_cast<uint32_t>(scratch)};
    scratch += SpansOf(busywork.operation)[role];
  }
  return busywork;
}

Instruction AddOne(Address source, Address target, uint32_t bytes) {
  return {Opcode::kRescale, Lookup{bytes}, {source, {}, {kSampleWeights}, target}};
}

Bytes TableOfSuccessors() {
  Bytes table(256);
  for (size_t i = 0; i < table.size(); ++i) table[i] = static_cast<std::byte>(i + 1);
  return table;
}

// Where a step puts its result.
Address TargetOf(uint32_t step, uint32_t steps, uint32_t bytes) {
  return step == steps ? Address{kSampleOutput} : Address{kSampleScratch, step % 2 * bytes};
}

Bytes Package(const std::vector<Instruction>& instructions, uint32_t bytes, uint64_t scratch,
              const Bytes& weights = TableOfSuccessors()) {
  LayerTable layers;
  for (uint32_t i = 0; i < instructions.size(); ++i) {
    layers.layers.push_back({i, fmt::format("layer{}", i)});
    layers.origins.push_back({i, {i}});
  }
  npubin_meta meta{.name = "sample",
                   .segment_num = 4,
                   .segment_size = {static_cast<uint32_t>(weights.size()),
                                    static_cast<uint32_t>(scratch), bytes, bytes},
                   .weight_seg_idx = kSampleWeights};
  const std::array<uint32_t, 4> dims{1, 1, 1, bytes};
  AddTensor(meta, {.side = Side::kInput, .segment = kSampleInput, .dims = dims, .scale = 1});
  AddTensor(meta, {.side = Side::kOutput, .segment = kSampleOutput, .dims = dims, .scale = 1});
  return EncodeTvn({meta, EncodeLayerTable(layers), EncodeProgram(instructions), weights});
}

}  // namespace

Bytes CountingModel(uint32_t steps, uint32_t bytes) { return SlowModel(steps, 0, bytes); }

Bytes ConvolvingModel(uint32_t steps) {
  constexpr uint32_t kBytes = 4 * kPanelChannels;
  PanelHeader header;
  header.bias.fill(1);
  header.multiplier.fill(1 << 30);
  header.shift.fill(1);
  std::vector<Instruction> instructions;
  Bytes weights;
  Address source{kSampleInput};
  for (uint32_t step = 1; step <= steps; ++step) {
    const Convolution op{.columns = {.input = 4, .output = 4},
                         .input_channels = kPanelChannels,
                         .output_channels = kPanelChannels,
                         .depthwise = step % 2};
    const Address panel{kSampleWeights, static_cast<uint32_t>(weights.size())};
    weights.resize(weights.size() + op.panel_bytes());
    std::byte* rows = std::ranges::copy(BytesOf(header), &weights[panel.offset]).out;
    for (size_t i = 0; i < kPanelChannels; ++i) {
      rows[i % op.depth() * kPanelChannels + i] = std::byte{1};
    }
    const Address target = TargetOf(step, steps, kBytes);
    instructions.push_back({Opcode::kConvolution, op, {source, {}, panel, target}});
    source = target;
  }
  return Package(instructions, kBytes, uint64_t{2} * kBytes, weights);
}

Bytes SlowModel(uint32_t steps, uint32_t mega_macs, uint32_t bytes) {
  uint64_t scratch = uint64_t{2} * bytes;
  const Instruction busywork = mega_macs > 0 ? PlaceBusywork(mega_macs, scratch) : Instruction{};
  std::vector<Instruction> instructions;
  Address source{kSampleInput};
  for (uint32_t step = 1; step <= steps; ++step) {
    if (mega_macs > 0) instructions.push_back(busywork);
    const Address target = TargetOf(step, steps, bytes);
    instructions.push_back(AddOne(source, target, bytes));
    source = target;
  }
  return Package(instructions, bytes, scratch);
}

Bytes EchoModel(uint32_t mega_macs, uint32_t bytes) {
  std::vector instructions{AddOne({kSampleScratch}, {kSampleOutput}, bytes),
                           AddOne({kSampleInput}, {kSampleScratch}, bytes)};
  uint64_t scratch = bytes;
  if (mega_macs > 0) instructions.push_back(PlaceBusywork(mega_macs, scratch));
  const Bytes file = Package(instructions, bytes, scratch);
  Tvn tvn = ParseTvn(file).value();
  SetStateSegment(tvn.meta, kSampleScratch);
  return EncodeTvn(tvn);
}

}  // namespace trinity::test
