// The operations that are each a whole part of a network. model/instruction.h explains what all
// operations share.
#pragma once

#include <array>

#include "model/fixed_point.h"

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
  uint32_t coupled =
      0;  // if 1, the input gate is one less the forget gate, and its block is unused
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

// The end of an SSD detector: decodes boxes, and keeps the best of those that overlap.
//
// All operands are float32. The input is [boxes][box_length], of which the first four are y, x,
// height and width relative to an anchor. The second input is [boxes][score_length], of which the
// last `classes` count. The weights are [boxes][4] anchors. The output is [slots][4] corners,
// [slots] classes, [slots] scores and the number of detections. Unused slots hold zeros.
struct Detect {
  uint32_t boxes = 1;
  uint32_t box_length = 4;
  uint32_t classes = 1;
  uint32_t score_length = 1;
  uint32_t max_detections = 1;
  uint32_t classes_per_detection = 1;
  // If 0, boxes compete by their best scores. Otherwise each class has a contest of its own, which
  // at most this many survive.
  uint32_t detections_per_class = 0;
  float least_score = 0;
  float most_overlap = 1;                     // intersection over union
  std::array<float, 4> divisors{1, 1, 1, 1};  // of y, x, height and width

  constexpr uint64_t slots() const { return uint64_t{max_detections} * classes_per_detection; }
};

}  // namespace trinity::model
