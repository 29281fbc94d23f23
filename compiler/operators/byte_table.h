// From 8 bits to 8 bits, any function of one element is a table of its 256 results.
#pragma once

#include <cmath>

#include "compiler/operator.h"
#include "compiler/operators/quantization.h"

namespace trinity::model {

// `function` takes a decoded input, and gives the value to encode.
template <class Function>
Bytes TableOf(Coding input, const Encoding& output, const Function& function) {
  Bytes table(256);
  for (size_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = std::byte{output.Encode(function(input.Decode(byte)))};
  }
  return table;
}

// Rounds a number of steps, which may be huge or NaN, to one that a byte's Encoding can take.
inline int32_t WholeSteps(float steps) {
  return static_cast<int32_t>(steps >= -256 ? std::min(std::round(steps), 256.0F) : -256);
}

// A table that changes nothing costs nothing.
inline Plan Tabulated(Opcode opcode, const Form& input, const Form& output, Bytes table) {
  bool changes = input.type != output.type;
  for (size_t byte = 0; byte < table.size(); ++byte) {
    changes = changes || table[byte] != static_cast<std::byte>(byte);
  }
  if (!changes) return Reshaped(input.shape);
  return OneInstruction(Plan::Kind::kPointwise, opcode, Lookup{input.elements()}, input.shape,
                        std::move(table));
}

}  // namespace trinity::model
