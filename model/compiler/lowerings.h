// The operators that the compiler takes. Each lower_*.cc file lists its own.
#pragma once

#include "model/compiler/node.h"

namespace trinity::model {

struct Lowering {
  std::string_view name;  // TensorFlow Lite's
  Opcode opcode;          // what profiles call its instructions
  Status (*lower)(const Node& node);
};

std::span<const Lowering> BinaryLowerings();
std::span<const Lowering> ConvolutionLowerings();
std::span<const Lowering> MovementLowerings();
std::span<const Lowering> ReductionLowerings();
std::span<const Lowering> ResizeLowerings();
std::span<const Lowering> SliceLowerings();
std::span<const Lowering> UnaryLowerings();

}  // namespace trinity::model
