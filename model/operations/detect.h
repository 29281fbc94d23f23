#pragma once

#include <array>
#include <cstdint>

#include "model/operations/rules.h"

namespace trinity::model {

// The end of an SSD detector: decodes boxes, and keeps the best of those that overlap.
//
// All operands are float32. The input is [boxes][box_length], of which the first four are y, x,
// height and width relative to an anchor. The second input is [boxes][score_length], of which the
// last `classes` count. The weights are [boxes][4] anchors. The output is [slots][4] corners,
// [slots] classes, [slots] scores and the number of detections. Unused slots hold zeros.
struct Detect {
  static constexpr NamedOpcode kOpcode{0xD8, "DETECT"};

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

inline void CheckFields(const Detect& op, Rules& rules) {
  rules.Elements({op.boxes, op.box_length});
  rules.Multiplications(rules.Elements({op.boxes, op.score_length}),
                        rules.Elements({op.max_detections, op.classes_per_detection, 6}));
  rules.Require(op.box_length >= 4, "a box has fewer than 4 numbers");
  rules.Require(op.classes >= 1 && op.classes <= op.score_length,
                "there are no scores for the classes");
  rules.Require(op.most_overlap > 0 && op.most_overlap <= 1,
                "the overlap is not above 0 and at most 1");
  for (const float divisor : op.divisors) rules.Check(divisor);
}

inline Spans OperandSpans(const Detect& op) {
  const uint64_t column = WidthOf(NumberType::kFloat32) * op.boxes;
  return {column * op.box_length, column * op.score_length, column * 4,
          (op.slots() * 6 + 1) * sizeof(float)};
}

inline Workload WorkOf(const Detect& op) {
  return {.kind = WorkKind::kReduction,
          .input_shape = {.width = op.boxes, .channels = op.score_length},
          .output_shape = {.width = static_cast<uint32_t>(op.slots()), .channels = 4},
          .passes = sizeof(float)};
}

}  // namespace trinity::model
