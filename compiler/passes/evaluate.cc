#include "compiler/passes/evaluate.h"

#include <numeric>

#include "compiler/emitter.h"
#include "emul/sim/kernels.h"

namespace trinity::model {

Result<std::optional<std::vector<Bytes>>> Evaluate(const Graph& graph, const Node& node,
                                                   uint64_t& budget_bytes) {
  // Shapes must be worked out even when larger constants have used up the budget.
  constexpr uint64_t kFreeBytes = 1024;

  ProgramBuilder builder;
  Emitter emitter(graph, builder);
  TRY(emitter.Lower(node));
  std::vector<uint32_t> output_segments;
  for (const int32_t tensor : node.outputs) {
    const Value output = TRY(emitter.Separate(emitter.ValueOf(tensor)));
    output_segments.push_back(builder.GiveSegment(output.address));
  }
  const LinkedProgram program = TRY(std::move(builder).Link());
  const std::vector<uint32_t>& sizes = program.segment_sizes;
  if (const uint64_t cost = std::accumulate(sizes.begin(), sizes.end(), uint64_t{0});
      cost > kFreeBytes) {
    if (cost > budget_bytes) return std::nullopt;
    budget_bytes -= cost;
  }

  std::vector<Bytes> segments(sizes.begin(), sizes.end());
  auto end = segments[kWeightSegment].begin();
  TRY(program.weights.Write([&](ByteView piece) {
    end = std::ranges::copy(piece, end).out;
    return Status();
  }));
  for (const Instruction& instruction : program.instructions) {
    const Spans spans = SpansOf(instruction.operation);
    const auto at = [&](Role role) -> uint8_t* {
      const auto [segment, offset] = instruction.operands[role];
      return spans[role] != 0 ? reinterpret_cast<uint8_t*>(&segments[segment][offset]) : nullptr;
    };
    const Status ran = sim::RunReference(instruction.operation,
                                         {at(kInput), at(kSecondInput), at(kWeights), at(kOutput)});
    if (!ran) return Unfit("{}", ran.error().reason);
  }
  std::vector<Bytes> outputs;
  outputs.reserve(output_segments.size());
  for (const uint32_t segment : output_segments) outputs.push_back(std::move(segments[segment]));
  return outputs;
}

}  // namespace trinity::model
