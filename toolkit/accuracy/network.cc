#include "toolkit/accuracy/network.h"

#include "compiler/edges.h"
#include "host/element_types.h"
#include "toolkit/pixel_range.h"

namespace trinity::toolkit {
namespace {

host::Encoding EncodingOfForm(const model::Form& form) {
  host::Encoding encoding{model::DataTypeOf(form.type)};
  if (HasSteps(form) && form.scale > 0) encoding = {encoding.type, form.scale, form.zero_point};
  return encoding;
}

}  // namespace

std::span<const float> TensorValues::Reals(std::vector<float>& scratch) const {
  if (form.is_float()) return {reinterpret_cast<const float*>(bytes.data()), form.elements()};
  scratch.resize(form.elements());
  const float scale = HasSteps(form) ? form.scale : 1;
  const auto zero = static_cast<float>(HasSteps(form) ? form.zero_point : 0);
  model::WithNumberType(form.number_type(), [&]<class T>(T) {
    const auto* stored = reinterpret_cast<const T*>(bytes.data());
    for (size_t i = 0; i < scratch.size(); ++i) {
      scratch[i] = scale * (static_cast<float>(stored[i]) - zero);
    }
  });
  return scratch;
}

model::Form FormOf(const model::Tensor& tensor) {
  return tensor.Describe("").value_or(model::Form{tensor.shape, tensor.type});
}

RealRange RangeOfForm(const model::Form& form) {
  if (form.scale <= 0) return {};
  const auto [low, high] = RangeOfType(model::DataTypeOf(form.type), form.scale, form.zero_point);
  return {low, high};
}

void StoreReals(std::span<const double> reals, const model::Form& form, MutableByteView stored) {
  host::ConvertElements({DATA_TYPE_FLOAT64}, std::as_bytes(reals), EncodingOfForm(form),
                        stored.first(form.bytes()));
}

std::vector<double> RealsOf(ByteView stored, const model::Form& form) {
  std::vector<double> reals(form.elements());
  host::ConvertElements(EncodingOfForm(form), stored, {DATA_TYPE_FLOAT64},
                        std::as_writable_bytes(std::span(reals)));
  return reals;
}

}  // namespace trinity::toolkit
