#include "compiler/tensor.h"

#include <cmath>

namespace trinity::model {

int64_t Elements(std::span<const int64_t> dims) {
  constexpr int64_t kMost = int64_t{1} << 40;
  int64_t product = 1;
  for (const int64_t size : dims) {
    product = size != 0 && product > kMost / size ? kMost : product * size;
  }
  return product;
}

std::string ShapeText(const Dims& shape) {
  std::string text;
  for (const int64_t size : shape) text += fmt::format("{}{}", text.empty() ? "" : "x", size);
  return shape.empty() ? "scalar" : text;
}

int64_t SizeOf(ElementType type) {
  using enum ElementType;
  if (type == kInt8 || type == kUint8 || type == kBool) return 1;
  if (type == kInt16) return 2;
  if (type == kFloat32 || type == kInt32) return 4;
  return type == kInt64 ? 8 : 0;
}

std::string NameOf(ElementType type) {
  constexpr std::array kNames{"float32",    "int8",    "uint8",    "int16",   "int32",
                              "int64",      "bool",    "int4",     "uint16",  "uint32",
                              "uint64",     "float16", "bfloat16", "float64", "complex64",
                              "complex128", "string",  "resource", "variant", "of an unknown type"};
  static_assert(kNames.size() == static_cast<size_t>(ElementType::kUnknown) + 1);
  return kNames[static_cast<size_t>(type)];
}

Status CheckShape(const Dims& shape, ElementType type) {
  if (shape.size() > kMaxRank) return Unfit("a tensor has a rank above {}", kMaxRank);
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    return Unfit("a tensor would have the shape {}", ShapeText(shape));
  }
  // An empty tensor has strides too.
  Dims filled = shape;
  std::erase(filled, 0);
  if (std::cmp_greater(Elements(filled) * std::max<int64_t>(SizeOf(type), 1), kMaxElements)) {
    return Unfit("a tensor of shape {} passes the limit of 2 GiB", ShapeText(shape));
  }
  return {};
}

NumberType Form::number_type() const {
  using enum ElementType;
  if (type == kInt8) return NumberType::kInt8;
  if (type == kInt16) return NumberType::kInt16;
  if (type == kInt32) return NumberType::kInt32;
  if (type == kInt64) return NumberType::kInt64;
  return type == kFloat32 ? NumberType::kFloat32 : NumberType::kUint8;
}

float Tensor::scale(size_t index) const {
  return index < scale_count() ? Load<float>(scales.subspan(index * sizeof(float))) : 0;
}

int64_t Tensor::zero_point(size_t index) const {
  const size_t offset = index * sizeof(int64_t);
  return offset < zero_points.size() ? Load<int64_t>(zero_points.subspan(offset)) : 0;
}

int64_t Tensor::integer(size_t index) const {
  const ByteView element = data.subspan(index * SizeOf(type));
  if (type == ElementType::kInt16) return Load<int16_t>(element);
  return type == ElementType::kInt32 ? Load<int32_t>(element) : Load<int64_t>(element);
}

Result<Form> Tensor::Describe(std::string_view role) const {
  if (oddity != nullptr) return Unfit("{} is {}", role, oddity);
  if (SizeOf(type) == 0) {
    using enum ElementType;
    const bool is_real = type == kFloat16 || type == kBfloat16 || type == kFloat64;
    return Fail(is_real ? kNotQuantized : ENOTSUP, "{} is {}", role, NameOf(type));
  }
  Form form{shape, type};
  const bool narrow = form.has_8_bits() || type == ElementType::kInt16;
  if (narrow && scale_count() > 1) return Unfit("{} has a scale for each channel", role);
  if (!narrow && (type != ElementType::kInt32 || scale_count() != 1)) return form;
  form.scale = scale(0);
  form.has_scale = scale_count() == 1;
  const int64_t zero = zero_point(0);
  if (!std::isfinite(form.scale) || form.scale < 0 || zero < form.wide_coding().lowest() ||
      zero > form.wide_coding().highest()) {
    return Unfit("{} has the scale {} and the zero point {}", role, form.scale, zero);
  }
  form.zero_point = static_cast<int32_t>(zero);
  return form;
}

}  // namespace trinity::model
