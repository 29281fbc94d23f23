// TFLite_Detection_PostProcess, the custom operator that ends most SSD models.
#include "compiler/operators/definitions.h"

namespace trinity::model {
namespace {

Result<Detect> DetectFor(const DetectionOptions& options) {
  if (options.suppresses_by_class && options.detections_per_class == 0) {
    return Unfit("it keeps no detections of a class");
  }
  return Detect{
      .classes = options.classes,
      .max_detections = options.max_detections,
      .classes_per_detection = options.classes_per_detection,
      .detections_per_class = options.suppresses_by_class ? options.detections_per_class : 0,
      .least_score = options.least_score,
      .most_overlap = options.most_overlap,
      .divisors = options.divisors};
}

Result<Value> AsFloats(Emitter& out, const Value& value) {
  if (value.is_float()) return value;
  Value floats = TRY(out.NewValue({value.shape, ElementType::kFloat32}));
  TRY(out.Emit(Detect::kOpcode, Dequantize{value.elements(), value.scale, value.coding()},
               {.input = value, .output = floats}));
  return floats;
}

// The instruction puts the four outputs one behind another.
Status EmitDetect(Emitter& out, const Detect& detect) {
  const Value boxes = TRY(AsFloats(out, out.Input(0)));
  const Value scores = TRY(AsFloats(out, out.Input(1)));
  const Value anchors = TRY(AsFloats(out, out.Input(2)));
  const Value all =
      TRY(out.NewValue(boxes.WithShape({static_cast<int64_t>(detect.slots() * 6 + 1)})));
  TRY(out.Emit(Detect::kOpcode, detect, {boxes, scores, anchors, all}));
  int64_t offset = 0;
  for (size_t i = 0; i < 4; ++i) {
    const Value output = out.Output(i);
    const View part = View::Dense({output.elements()});
    TRY(out.Move(Detect::kOpcode, all, {part.shape, part.strides, offset}, output, part));
    offset += output.elements();
  }
  return {};
}

Result<Plan> PlanDetection(const Operator& op) {
  Detect detect = TRY(DetectFor(op.options<DetectionOptions>()));
  std::array<Form, 3> inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Form& input = inputs[i] = TRY(op.Input(i));
    if (!input.is_float() && !(input.is_quantized() && input.has_8_bits())) return LacksType(input);
  }
  const auto& [boxes, scores, anchors] = inputs;
  TRY(RequireRank(boxes, 3));
  TRY(RequireRank(scores, 3));
  // The scores may start with one for the background.
  const int64_t count = boxes.shape[1];
  if (boxes.shape[0] != 1 || scores.shape[0] != 1 || scores.shape[1] != count ||
      scores.shape[2] > int64_t{detect.classes} + 1 || anchors.shape != Dims{count, 4}) {
    return Unfit("boxes {}, scores {} and anchors {} do not suit one picture with {} classes",
                 ShapeText(boxes.shape), ShapeText(scores.shape), ShapeText(anchors.shape),
                 detect.classes);
  }
  detect.boxes = Narrow(count);
  detect.box_length = Narrow(boxes.shape[2]);
  detect.score_length = Narrow(scores.shape[2]);
  TRY(CheckOperation(detect));
  const auto slots = static_cast<int64_t>(detect.slots());
  return Plan{{{1, slots, 4}, {1, slots}, {1, slots}, {1}},
              [detect](Emitter& out) { return EmitDetect(out, detect); },
              Plan::Kind::kAtRunTime};
}

}  // namespace

Definitions DetectionDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kDetectionPostProcess, "custom TFLite_Detection_PostProcess", PlanDetection, 3,
                 Holds<DetectionOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
