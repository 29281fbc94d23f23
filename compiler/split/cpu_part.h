// A part that runs on the CPU: the source's operators, and those that suit its edges to the NPU's.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler/split/outline.h"

namespace trinity::model {

// A tensor of the source model as an input or output of a part.
struct Crossing {
  int32_t tensor;
  bool as_for_npu;  // in the type and shape that compiler/split/joint.h gives, or else in its own

  auto operator<=>(const Crossing&) const = default;
};

struct CpuPart {
  // One that has a layer stands for that operator of the file. The others are a RESHAPE, a
  // SQUEEZE to a scalar, or a QUANTIZE.
  std::vector<Node> nodes;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
};

// Adds the tensors that the edges need to the outline's graph.
CpuPart MakeCpuPart(Outline& outline, std::span<const size_t> steps,
                    std::span<const Crossing> inputs, std::span<const Crossing> outputs);

}  // namespace trinity::model
