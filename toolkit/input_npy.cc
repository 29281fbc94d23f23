// NumPy's format: a signature, a version, and a Python dictionary that describes the array.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "toolkit/input_file.h"
#include "toolkit/shape_text.h"

namespace trinity::toolkit {
namespace {

using Shape = std::vector<uint32_t>;
using Text = std::string_view;

constexpr Text kSignature = "\x93NUMPY";

struct TypeCode {
  Text code;
  data_type type;
};

constexpr std::array<TypeCode, 11> kTypeCodes{{
    {"'|b1'", DATA_TYPE_UINT8},
    {"'|i1'", DATA_TYPE_INT8},
    {"'|u1'", DATA_TYPE_UINT8},
    {"'<i2'", DATA_TYPE_INT16},
    {"'<u2'", DATA_TYPE_UINT16},
    {"'<i4'", DATA_TYPE_INT32},
    {"'<u4'", DATA_TYPE_UINT32},
    {"'<i8'", DATA_TYPE_INT64},
    {"'<u8'", DATA_TYPE_UINT64},
    {"'<f4'", DATA_TYPE_FLOAT32},
    {"'<f8'", DATA_TYPE_FLOAT64},
}};

struct Array {
  Text header;
  ByteView data;
};

Failure Damaged() { return Fail(EINVAL, "it is not a whole .npy file; numpy.save writes one"); }

Result<Array> Split(ByteView file) {
  constexpr size_t kLengthAt = 8;
  if (file.size() < kLengthAt + 4 || !AsText(file).starts_with(kSignature)) return Damaged();
  const bool first_version = file[kSignature.size()] == std::byte{1};
  const ByteView rest = file.subspan(kLengthAt + (first_version ? 2 : 4));
  const size_t length = first_version ? Load<uint16_t>(file.subspan(kLengthAt))
                                      : Load<uint32_t>(file.subspan(kLengthAt));
  if (length > rest.size()) return Damaged();
  return Array{AsText(rest.first(length)), rest.subspan(length)};
}

// The text of a dictionary entry's value, up to the first of `ends`.
Result<Text> ValueOf(Text header, Text key, Text ends) {
  const size_t colon = header.find(':', header.find(key));
  const size_t end = header.find_first_of(ends, colon);
  if (end == Text::npos) return Damaged();
  return Trim(header.substr(colon + 1, end - colon - 1));
}

Result<Shape> ParseShape(Text header) {
  Text rest = TRY(ValueOf(header, "'shape'", ")"));
  if (!rest.starts_with('(')) return Damaged();
  Shape shape;
  for (rest.remove_prefix(1); !Trim(rest).empty();) {
    const size_t comma = std::min(rest.find(','), rest.size());
    const std::optional<uint64_t> extent = ParseUnsigned(Trim(rest.substr(0, comma)));
    if (!extent || *extent > UINT32_MAX) return Damaged();
    shape.push_back(*extent);
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
  return shape;
}

data_type StorageType(data_type type) {
  if (type == DATA_TYPE_QASYMM8 || type == DATA_TYPE_SRNPU) return DATA_TYPE_UINT8;
  return type == DATA_TYPE_QSYMM16 ? DATA_TYPE_INT16 : type;
}

// Other integers are refused, as they might be either stored values or real ones.
Result<data_type> ChooseType(Text header, const model::TensorInfo& tensor) {
  const Text code = TRY(ValueOf(header, "'descr'", ",}"));
  const auto* known = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  const data_type stored = StorageType(tensor.type);
  if (known != kTypeCodes.end() && known->type == DATA_TYPE_UINT8 && stored == DATA_TYPE_INT8) {
    return Fail(EINVAL,
                "its dtype is uint8, but the input's is int8; for pixels, save "
                "(array.astype('int16') - 128).astype('int8'), or give the picture itself");
  }
  if (known == kTypeCodes.end() || (known->type != stored && known->type < DATA_TYPE_FLOAT32)) {
    return Fail(EINVAL,
                "its dtype is {}; use astype() for {}, the input's own type, or for float32 if the "
                "values are real ones",
                known != kTypeCodes.end() ? model::TypeName(known->type) : code.substr(0, 32),
                model::TypeName(stored));
  }
  return known->type;
}

Shape WithoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Result<data_layout> ChooseLayout(const Shape& shape, const model::TensorInfo& tensor) {
  const auto [n, h, w, c] = tensor.dims;
  const Shape extents = WithoutOnes(shape);
  const bool flat = extents.size() == 1 && extents[0] == model::ElementCount(tensor);
  if (flat || extents == WithoutOnes({n, h, w, c})) return DATA_LAYOUT_NHWC;
  if (extents == WithoutOnes({n, c, h, w})) return DATA_LAYOUT_NCHW;
  return Fail(EINVAL, "its shape is {}, but the input's is {}", ShapeText(shape).substr(0, 64),
              ShapeText(tensor.dims));
}

}  // namespace

Result<Input> DecodeNpy(ByteView file, const model::TensorInfo& tensor) {
  const auto [header, data] = TRY(Split(file));
  const data_type type = TRY(ChooseType(header, tensor));
  const data_layout layout = TRY(ChooseLayout(TRY(ParseShape(header)), tensor));
  if (TRY(ValueOf(header, "'fortran_order'", ",}")) != "False") {
    return Fail(EINVAL, "it is in Fortran order; save numpy.ascontiguousarray() of the array");
  }
  if (data.size() != model::ElementCount(tensor) * model::ElementSize(type)) return Damaged();
  return Input{{data.begin(), data.end()}, {layout, type}};
}

}  // namespace trinity::toolkit
