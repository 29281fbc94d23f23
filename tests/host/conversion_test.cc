#include "host/conversion.h"

#include <cmath>

#include "tests/support/catch.h"

namespace trinity::test {
namespace {

using host::Conversion;
using model::TensorInfo;

template <class Stored, class Given>
std::vector<Stored> ToModel(TensorInfo tensor, data_type type, const std::vector<Given>& given) {
  tensor.dims[3] = given.size();
  std::vector<Stored> stored(given.size());
  Must(Conversion::Create(tensor, {DATA_LAYOUT_NHWC, type}))
      .ToModel(std::as_bytes(std::span(given)), std::as_writable_bytes(std::span(stored)));
  return stored;
}

template <class Wanted, class Stored>
std::vector<Wanted> FromModel(TensorInfo tensor, data_type type,
                              const std::vector<Stored>& stored) {
  tensor.dims[3] = stored.size();
  std::vector<Wanted> wanted(stored.size());
  Must(Conversion::Create(tensor, {DATA_LAYOUT_NHWC, type}))
      .FromModel(std::as_bytes(std::span(stored)), std::as_writable_bytes(std::span(wanted)));
  return wanted;
}

using U8 = std::vector<uint8_t>;
using I8 = std::vector<int8_t>;

constexpr TensorInfo kQasymm8{.type = DATA_TYPE_QASYMM8, .zero_point = 100, .scale = 0.5};
constexpr TensorInfo kInt8{.type = DATA_TYPE_INT8, .zero_point = -3, .scale = 0.1F};
constexpr TensorInfo kQsymm16{.type = DATA_TYPE_QSYMM16, .scale = 0.25};

TEST_CASE("Real values round to nearest, ties away from zero, and saturate") {
  const std::vector<float> reals{0, 0.24F, 0.25F, -0.25F, 77.5F, 78, -51, INFINITY, NAN};
  CHECK(ToModel<uint8_t>(kQasymm8, DATA_TYPE_FLOAT32, reals) ==
        U8{100, 100, 101, 99, 255, 255, 0, 255, 100});
  CHECK(ToModel<int16_t>(kQsymm16, DATA_TYPE_INT32, std::vector{3, -9000, 9000}) ==
        std::vector<int16_t>{12, -32768, 32767});
}

TEST_CASE("Stored values become real ones, or the nearest that the caller's type has") {
  CHECK(FromModel<double>(kQasymm8, DATA_TYPE_FLOAT64, U8{0, 101}) == std::vector{-50.0, 0.5});
  CHECK(FromModel<uint32_t>(kQasymm8, DATA_TYPE_UINT32, U8{0, 105}) == std::vector{0U, 3U});
  CHECK(FromModel<int64_t>({.type = DATA_TYPE_FLOAT32}, DATA_TYPE_INT64, std::vector{1e30F}) ==
        std::vector{INT64_MAX});
}

TEST_CASE("The plain form of the model's type means the stored bytes") {
  CHECK(ToModel<uint8_t>(kQasymm8, DATA_TYPE_UINT8, U8{0, 7, 255}) == U8{0, 7, 255});
  CHECK(ToModel<int8_t>(kInt8, DATA_TYPE_MODEL, U8{0, 7, 255}) == I8{0, 7, -1});
  CHECK(FromModel<int16_t>(kQsymm16, DATA_TYPE_INT16, std::vector<int16_t>{-5}).at(0) == -5);
}

TEST_CASE("Between int8 and uint8 the values move by 128") {
  const data_type is_unsigned = GENERATE(DATA_TYPE_QASYMM8, DATA_TYPE_UINT8);
  CHECK(ToModel<int8_t>(kInt8, is_unsigned, U8{0, 200, 255}) == I8{-128, 72, 127});
  CHECK(FromModel<uint8_t>(kInt8, is_unsigned, I8{-128, 102, 127}) == U8{0, 230, 255});
  TensorInfo tensor = kQasymm8;
  tensor.type = is_unsigned;
  CHECK(ToModel<uint8_t>(tensor, DATA_TYPE_INT8, I8{-128, 0, 127}) == U8{0, 128, 255});
  CHECK(FromModel<int8_t>(tensor, DATA_TYPE_INT8, U8{0, 128, 255}) == I8{-128, 0, 127});
}

TEST_CASE("An integer type may be declared only for values that it can hold") {
  using enum model::Side;
  const auto complaint = [](const TensorInfo& tensor, data_type type) {
    const Status status = host::CheckDeclaredType(tensor, type);
    return status ? "" : status.error().reason;
  };
  const model::Side side = GENERATE(kInput, kOutput);
  CHECK_THAT(complaint({.side = side, .type = DATA_TYPE_FLOAT32}, DATA_TYPE_UINT8),
             Mentions("declare float32"));
  for (const data_type type : {DATA_TYPE_UINT8, DATA_TYPE_UINT16, DATA_TYPE_INT64}) {
    CHECK_THAT(complaint({.side = side, .type = DATA_TYPE_QSYMM16, .scale = 0.25}, type),
               Mentions("float32 for the real values, or int16"));
  }
  CHECK(complaint({.side = side, .type = DATA_TYPE_INT32}, DATA_TYPE_INT64).empty());
  CHECK(complaint({.side = side, .type = DATA_TYPE_INT8, .scale = 2}, DATA_TYPE_INT16).empty());
  CHECK_THAT(complaint({.side = side, .type = DATA_TYPE_INT32}, DATA_TYPE_UINT32),
             Mentions("declare int32"));
  CHECK(complaint({.side = side, .type = DATA_TYPE_INT64}, DATA_TYPE_INT32).empty() ==
        (side == kInput));
}

TEST_CASE("In the TRIV2 layout, (1, 0, 65) of 1x2x2x70 is byte 385 of 512") {
  const TensorInfo tensor{.dims = {1, 2, 2, 70}, .layout = DATA_LAYOUT_TRIV2};
  Bytes dense(280);
  dense[(2 * 70) + 65] = std::byte{1};
  Bytes stored(512, std::byte{0xFF});
  Must(Conversion::Create(tensor, {DATA_LAYOUT_NHWC, DATA_TYPE_MODEL})).ToModel(dense, stored);
  Bytes expected(512);
  expected[385] = std::byte{1};
  CHECK(stored == expected);
}

// Where element (n, h * W + w, c) of a 2x3x5x37 tensor of 16 bits lies, on 2 TOPS.
size_t IndexIn(data_layout layout, size_t n, size_t pixel, size_t c) {
  if (layout == DATA_LAYOUT_NHWC) return (((n * 15) + pixel) * 37) + c;
  if (layout == DATA_LAYOUT_NCHW) return (((n * 37) + c) * 15) + pixel;
  return (((((n * 3) + (c / 16)) * 15) + pixel) * 16) + (c % 16);
}

template <class T>
Bytes NumberedElements(data_layout layout) {
  std::vector<T> elements(layout == DATA_LAYOUT_TRIV2 ? 2 * 15 * 48 : 2 * 15 * 37);
  for (size_t i = 0; i < size_t{2} * 15 * 37; ++i) {
    elements.at(IndexIn(layout, i / 37 / 15, i / 37 % 15, i % 37)) = static_cast<T>(i + 1);
  }
  const ByteView bytes = std::as_bytes(std::span(elements));
  return {bytes.begin(), bytes.end()};
}

TEST_CASE("Every layout converts to every other, with or without a change of type") {
  const auto stored_as = GENERATE(DATA_LAYOUT_NHWC, DATA_LAYOUT_NCHW, DATA_LAYOUT_TRIV2);
  const auto given_as = GENERATE(DATA_LAYOUT_NHWC, DATA_LAYOUT_NCHW, DATA_LAYOUT_TRIV2);
  const auto type = GENERATE(DATA_TYPE_MODEL, DATA_TYPE_FLOAT32);
  CAPTURE(stored_as, given_as, type);
  const TensorInfo tensor{
      .dims = {2, 3, 5, 37}, .type = DATA_TYPE_QSYMM16, .layout = stored_as, .scale = 1, .tops = 2};
  const Conversion conversion = Must(Conversion::Create(tensor, {given_as, type}));
  const Bytes stored = NumberedElements<int16_t>(stored_as);
  const Bytes given = type == DATA_TYPE_MODEL ? NumberedElements<int16_t>(given_as)
                                              : NumberedElements<float>(given_as);

  Bytes inward(stored.size(), std::byte{0xFF});
  conversion.ToModel(given, inward);
  CHECK(inward == stored);
  Bytes outward(conversion.CallerSize(), std::byte{0xFF});
  conversion.FromModel(stored, outward);
  CHECK(outward == given);
}

}  // namespace
}  // namespace trinity::test
