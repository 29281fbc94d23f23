#include "toolkit/input_npy.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "toolkit/half_floats.h"
#include "toolkit/input_picture.h"
#include "toolkit/shape_text.h"

namespace trinity::toolkit {
namespace {

using Shape = std::vector<uint32_t>;
using Text = std::string_view;

constexpr Text kSignature = "\x93NUMPY";

struct TypeCode {
  Text code;  // without the byte order
  data_type type;
};

constexpr Text kHalfCode = "f2";
constexpr std::array<TypeCode, 12> kTypeCodes{{
    {"b1", DATA_TYPE_UINT8},
    {"i1", DATA_TYPE_INT8},
    {"u1", DATA_TYPE_UINT8},
    {"i2", DATA_TYPE_INT16},
    {"u2", DATA_TYPE_UINT16},
    {"i4", DATA_TYPE_INT32},
    {"u4", DATA_TYPE_UINT32},
    {"i8", DATA_TYPE_INT64},
    {"u8", DATA_TYPE_UINT64},
    {kHalfCode, DATA_TYPE_FLOAT32},  // once it has been widened
    {"f4", DATA_TYPE_FLOAT32},
    {"f8", DATA_TYPE_FLOAT64},
}};

Failure Damaged() { return Fail(EINVAL, "it is not a whole .npy file; numpy.save writes one"); }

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
Result<data_type> ChooseType(Text code, const model::TensorInfo& tensor) {
  const auto* known = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  const data_type stored = StorageType(tensor.type);
  if (known != kTypeCodes.end() && known->type == DATA_TYPE_UINT8 && stored == DATA_TYPE_INT8) {
    return Fail(EINVAL,
                "its dtype is uint8, but the input's is int8; for pixels, save "
                "(array.astype('int16') - 128).astype('int8'), or give their range");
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

Result<data_layout> ChooseLayout(const Shape& shape, const ModelEdge& input) {
  const Shape& own = input.source.shape;
  const auto [n, h, w, c] = input.tensor.dims;
  const Shape extents = WithoutOnes(shape);
  const bool flat = extents.size() == 1 && extents[0] == model::ElementCount(input.tensor);
  if (flat || extents == WithoutOnes(own) || extents == WithoutOnes({n, h, w, c})) {
    return DATA_LAYOUT_NHWC;
  }
  if (own.size() <= MAX_RANK && extents == WithoutOnes({n, c, h, w})) return DATA_LAYOUT_NCHW;
  return Fail(EINVAL, "its shape is {}, but the input's is {}", ShapeText(shape).substr(0, 64),
              ShapeText(own));
}

// In Fortran order the first axis changes fastest.
Bytes FromFortranOrder(ByteView data, const Shape& shape, size_t width) {
  Bytes ordered(data.size());
  for (size_t from = 0; from < data.size() / width; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const uint32_t extent : shape) {
      to = (to * extent) + (rest % extent);
      rest /= extent;
    }
    std::ranges::copy(data.subspan(from * width, width), &ordered[to * width]);
  }
  return ordered;
}

}  // namespace

Result<NpyHeader> ParseNpyHeader(ByteView file) {
  constexpr size_t kLengthAt = 8;
  if (file.size() < kLengthAt + 4 || !AsText(file).starts_with(kSignature)) return Damaged();
  const bool first_version = file[kSignature.size()] == std::byte{1};
  const size_t start = kLengthAt + (first_version ? 2 : 4);
  const size_t length = first_version ? Load<uint16_t>(file.subspan(kLengthAt))
                                      : Load<uint32_t>(file.subspan(kLengthAt));
  if (!RangeFits(start, length, file.size())) return Damaged();
  const Text text = AsText(file.subspan(start, length));
  const Text quoted = TRY(ValueOf(text, "'descr'", ",}"));
  const Text order = TRY(ValueOf(text, "'fortran_order'", ",}"));
  if (quoted.size() < 3 || (order != "True" && order != "False")) return Damaged();
  Shape shape = TRY(ParseShape(text));
  return NpyHeader{std::string(quoted.substr(1, quoted.size() - 2)), std::move(shape),
                   order == "True", start + length};
}

Result<Input> DecodeArray(const NpyHeader& header, ByteView data, const ModelEdge& input,
                          const PixelRange& range) {
  const Text code = Text(header.dtype).substr(1);
  const bool holds_pixels = code == "u1" && !range.empty();
  const data_type type = holds_pixels ? DATA_TYPE_UINT8 : TRY(ChooseType(code, input.tensor));
  const data_layout layout = TRY(ChooseLayout(header.shape, input));
  const size_t width = code == kHalfCode ? 2 : model::ElementSize(type);
  if (data.size() != model::ElementCount(input.tensor) * width) return Damaged();

  Bytes values = header.is_in_fortran_order
                     ? FromFortranOrder(data, WithoutOnes(header.shape), width)
                     : Bytes(data.begin(), data.end());
  if (header.dtype.starts_with('>')) {
    for (size_t i = 0; i < values.size(); i += width) {
      std::ranges::reverse(std::span(values).subspan(i, width));
    }
  }
  if (code == kHalfCode) values = WidenHalves(values);
  if (holds_pixels) return DecodePixelArray(values, layout, input, range);
  return Input{std::move(values), {layout, type}};
}

}  // namespace trinity::toolkit
