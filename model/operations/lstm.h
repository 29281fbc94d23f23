#pragma once

#include <array>
#include <cstdint>

#include "model/operations/rules.h"

namespace trinity::model {

// A layer of long short-term memory over a sequence of int8, with int16 cells.
//
// The input is [batch][steps][inputs], or [steps][batch][inputs] if `time_major`. The second input
// is the state: [batch][outputs] int8 results of the step before, then [batch][cells] int16 cells.
// The output is the results of all steps, arranged as the input is, and then the new state.
//
// The weights are one block for each gate, in the order of `gates`, and then the projection if
// there is one. A matrix is its int32 biases, which take in the zero point of what it multiplies,
// and then its int8 rows. A gate's block is a matrix for the input, a matrix for the last result,
// and for each cell an int16 peephole weight, an int16 norm weight and an int32 norm bias, as three
// arrays.
struct Lstm {
  static constexpr NamedOpcode kOpcode{0xD4, "LSTM"};

  enum GateName : uint8_t { kInputGate, kForgetGate, kCellGate, kOutputGate };
  struct Gate {
    Scale input;
    Scale recurrent;
    Scale peephole;  // a multiplier of 0 leaves it out
    Scale norm;
    int32_t least_variance = 1;  // stands in for a variance of 0
  };
  uint32_t batch = 1;
  uint32_t steps = 1;
  uint32_t inputs = 1;
  uint32_t cells = 1;
  uint32_t outputs = 1;  // as many as cells, unless `projects`
  uint32_t time_major = 0;
  // If 1, the input gate is one less the forget gate, and its block is unused.
  uint32_t coupled = 0;
  uint32_t normalizes = 0;
  uint32_t projects = 0;
  std::array<Gate, 4> gates;
  uint32_t cell_fraction_bits = 11;  // 9 to 15
  int32_t cell_limit = 0;            // on the magnitude; 0 is none
  Scale hidden_scale;
  int32_t hidden_zero_point = 0;
  Scale projection_scale;
  int32_t output_zero_point = 0;  // of the projection
  int32_t projection_limit = 0;

  static constexpr uint64_t MatrixBytes(uint64_t rows, uint64_t depth) {
    return rows * (sizeof(int32_t) + depth);
  }
  constexpr uint64_t gate_bytes() const {
    return MatrixBytes(cells, inputs) + MatrixBytes(cells, outputs) + uint64_t{cells} * 8;
  }
  constexpr uint64_t weight_bytes() const {
    return gates.size() * gate_bytes() + (projects != 0 ? MatrixBytes(outputs, cells) : 0);
  }
  constexpr uint64_t result_bytes() const { return uint64_t{batch} * steps * outputs; }
  constexpr uint64_t state_bytes() const { return batch * (outputs + uint64_t{cells} * 2); }
};

inline void CheckFields(const Lstm& op, Rules& rules) {
  for (const uint32_t flag : {op.time_major, op.coupled, op.normalizes, op.projects}) {
    rules.Flag(flag);
  }
  rules.Require(op.projects != 0 || op.outputs == op.cells,
                "an LSTM has not one output for each cell");
  const uint64_t steps = rules.Elements({op.batch, op.steps});
  for (const uint32_t size : {op.inputs, op.outputs}) rules.Elements({size});
  rules.Elements({steps, uint64_t{op.inputs} + op.outputs});
  rules.Elements({op.batch, op.cells});
  rules.Multiplications(
      steps, rules.Elements({op.gates.size() + 1, op.cells, uint64_t{op.inputs} + op.outputs}));
  for (const Lstm::Gate& gate : op.gates) {
    for (const Scale scale : {gate.input, gate.recurrent, gate.peephole, gate.norm}) {
      rules.Check(scale);
    }
  }
  rules.Check(op.hidden_scale);
  rules.Check(op.projection_scale);
  rules.Require(op.hidden_zero_point >= -128 && op.hidden_zero_point <= 128,
                "a zero point is outside its type");
  rules.Check(Coding{1, op.output_zero_point});
  rules.Require(op.cell_fraction_bits >= 9 && op.cell_fraction_bits <= 15,
                "an LSTM's cells have not 9 to 15 fraction bits");
  rules.Require(op.cell_limit >= 0 && op.projection_limit >= 0, "a limit is negative");
}

inline Spans OperandSpans(const Lstm& op) {
  return {uint64_t{op.batch} * op.steps * op.inputs, op.state_bytes(), op.weight_bytes(),
          op.result_bytes() + op.state_bytes()};
}

inline Workload WorkOf(const Lstm& op) {
  const uint64_t gates = op.gates.size() - op.coupled;
  const uint64_t per_cell = gates * (op.inputs + op.outputs) + uint64_t{op.projects} * op.outputs;
  return {.kind = WorkKind::kMatrix,
          .input_shape = {1, op.batch, op.steps, op.inputs + op.outputs},
          .output_shape = {1, op.batch, op.steps, op.outputs},
          .macs = per_cell * op.cells * op.batch * op.steps};
}

}  // namespace trinity::model
