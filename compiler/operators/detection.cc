// TFLite_Detection_PostProcess, the custom operator that ends most SSD models.
#include <flatbuffers/flexbuffers.h>

#include <map>

#include "compiler/operators/definitions.h"

namespace trinity::model {
namespace {

// The operator's options are a FlexBuffer map of numbers.
class NamedOptions {
 public:
  static Result<NamedOptions> Read(ByteView bytes) {
    constexpr size_t kMostBytes = 4096;
    const Failure damaged = Unfit("its options are damaged");
    if (bytes.empty() || bytes.size() > kMostBytes) return damaged;
    // The copy is aligned. Its last zero ends any key, which older verifiers do not see to.
    std::vector<uint8_t> copy(bytes.size() + 1);
    std::memcpy(copy.data(), bytes.data(), bytes.size());
    std::vector<uint8_t> seen;
    if (!flexbuffers::VerifyBuffer(copy.data(), bytes.size(), &seen)) return damaged;
    const flexbuffers::Map map = flexbuffers::GetRoot(copy.data(), bytes.size()).AsMap();
    if (map.Keys().size() != map.size()) return damaged;
    NamedOptions options;
    for (size_t i = 0; i < map.size(); ++i) {
      const std::string name = map.Keys()[i].AsKey();
      const flexbuffers::Reference value = map.Values()[i];
      // TensorFlow leaves notes of its own here, such as _output_quantized.
      if (name.starts_with('_') || value.IsNull()) continue;
      if (!value.IsNumeric() && !value.IsBool()) return damaged;
      options.numbers_[name] = value.AsDouble();
    }
    return options;
  }

  // Each option can be taken once. The reference counts a missing one as 0.
  float TakeReal(const std::string& name) { return static_cast<float>(Take(name, 0)); }
  uint32_t TakeCount(const std::string& name, uint32_t fallback = 0) {
    const double number = Take(name, fallback);
    return number >= 0 && number <= INT32_MAX ? static_cast<uint32_t>(number) : 0;
  }
  bool all_taken() const { return numbers_.empty(); }

 private:
  double Take(const std::string& name, double fallback) {
    const auto entry = numbers_.extract(name);
    return entry ? entry.mapped() : fallback;
  }

  std::map<std::string, double> numbers_;
};

Result<Detect> ReadDetectOptions(ByteView bytes) {
  NamedOptions options = TRY(NamedOptions::Read(bytes));
  Detect detect{.classes = options.TakeCount("num_classes"),
                .max_detections = options.TakeCount("max_detections"),
                .classes_per_detection = options.TakeCount("max_classes_per_detection"),
                .detections_per_class = options.TakeCount("detections_per_class", 100),
                .least_score = options.TakeReal("nms_score_threshold"),
                .most_overlap = options.TakeReal("nms_iou_threshold"),
                .divisors = {options.TakeReal("y_scale"), options.TakeReal("x_scale"),
                             options.TakeReal("h_scale"), options.TakeReal("w_scale")}};
  if (options.TakeCount("use_regular_nms") == 0) {
    detect.detections_per_class = 0;
  } else if (detect.detections_per_class == 0) {
    return Unfit("it keeps no detections of a class");
  }
  if (!options.all_taken()) {
    return Fail(kNotKnown, "it has an option that this release does not know");
  }
  return detect;
}

Result<Value> AsFloats(Emitter& out, const Value& value) {
  if (value.is_float()) return value;
  Value floats = TRY(out.NewValue({value.shape, ElementType::kFloat32}));
  TRY(out.Emit(Opcode::kDetect, Dequantize{value.elements(), value.scale, value.coding()},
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
  TRY(out.Emit(Opcode::kDetect, detect, {boxes, scores, anchors, all}));
  int64_t offset = 0;
  for (size_t i = 0; i < 4; ++i) {
    const Value output = out.Output(i);
    const View part = View::Dense({output.elements()});
    TRY(out.Move(Opcode::kDetect, all, {part.shape, part.strides, offset}, output, part));
    offset += output.elements();
  }
  return {};
}

Result<Plan> PlanDetection(const Operator& op) {
  Detect detect = TRY(ReadDetectOptions(op.node.custom_options));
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
  static constexpr std::array kDefinitions{
      Definition{"custom TFLite_Detection_PostProcess", PlanDetection, 3},
  };
  return kDefinitions;
}

}  // namespace trinity::model
