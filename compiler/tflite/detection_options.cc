#include "compiler/tflite/detection_options.h"

#include <flatbuffers/flexbuffers.h>

#include <cstring>
#include <map>

namespace trinity::model::tflite {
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

}  // namespace

Result<Options> ReadDetectionOptions(ByteView bytes) {
  NamedOptions named = TRY(NamedOptions::Read(bytes));
  const DetectionOptions options{
      .classes = named.TakeCount("num_classes"),
      .max_detections = named.TakeCount("max_detections"),
      .classes_per_detection = named.TakeCount("max_classes_per_detection"),
      .suppresses_by_class = named.TakeCount("use_regular_nms") != 0,
      .detections_per_class = named.TakeCount("detections_per_class", 100),
      .least_score = named.TakeReal("nms_score_threshold"),
      .most_overlap = named.TakeReal("nms_iou_threshold"),
      .divisors = {named.TakeReal("y_scale"), named.TakeReal("x_scale"), named.TakeReal("h_scale"),
                   named.TakeReal("w_scale")}};
  if (!named.all_taken()) return Unfit("it has an option that this release does not know");
  return options;
}

}  // namespace trinity::model::tflite
