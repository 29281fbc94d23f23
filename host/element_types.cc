#include "host/element_types.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "model/tvn.h"

namespace trinity::host {
namespace {

// Going through doubles takes one reader and one writer for each type, not a loop for each pair.
struct Codec {
  void (*read)(const Encoding&, ByteView, std::span<double>);
  void (*write)(const Encoding&, std::span<const double>, MutableByteView);
  double lowest;
  double highest;
};

template <class T>
void Read(const Encoding& encoding, ByteView bytes, std::span<double> reals) {
  for (size_t i = 0; i < reals.size(); ++i) {
    const auto element = static_cast<double>(Load<T>(bytes.subspan(i * sizeof(T))));
    reals[i] = encoding.scale * (element - encoding.zero_point);
  }
}

template <class T>
T Quantize(const Encoding& encoding, double real) {
  using Limits = std::numeric_limits<T>;
  // TFLite divides in single precision, which decides the ties.
  const double steps = encoding.scale == 1 ? real : static_cast<float>(real / encoding.scale);
  const double element = (std::isnan(steps) ? 0 : std::round(steps)) + encoding.zero_point;
  if (element <= static_cast<double>(Limits::min())) return Limits::min();
  if (element >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<T>(element);
}

template <class T>
void Write(const Encoding& encoding, std::span<const double> reals, MutableByteView bytes) {
  for (size_t i = 0; i < reals.size(); ++i) {
    const T element =
        std::is_integral_v<T> ? Quantize<T>(encoding, reals[i]) : static_cast<T>(reals[i]);
    std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
  }
}

template <class T>
constexpr Codec kCodec{Read<T>, Write<T>, static_cast<double>(std::numeric_limits<T>::lowest()),
                       static_cast<double>(std::numeric_limits<T>::max())};

// In the order of data_type.
constexpr std::array<Codec, DATA_TYPE_MODEL> kCodecs{
    kCodec<uint8_t>,  kCodec<uint8_t>,  kCodec<int16_t>, kCodec<int8_t>,   kCodec<uint8_t>,
    kCodec<int16_t>,  kCodec<uint16_t>, kCodec<int32_t>, kCodec<uint32_t>, kCodec<int64_t>,
    kCodec<uint64_t>, kCodec<float>,    kCodec<double>};

// True for the same real numbers in int8 and in uint8.
bool DifferInTopBit(const Encoding& from, const Encoding& to) {
  const double shift = kCodecs[to.type].lowest - kCodecs[from.type].lowest;
  return model::ElementSize(from.type) == 1 && model::ElementSize(to.type) == 1 && shift != 0 &&
         from.scale == to.scale && to.zero_point == from.zero_point + shift;
}

}  // namespace

data_type PlainType(data_type type) {
  if (type == DATA_TYPE_QASYMM8) return DATA_TYPE_UINT8;
  return type == DATA_TYPE_QSYMM16 ? DATA_TYPE_INT16 : type;
}

std::pair<double, double> RangeOf(const Encoding& encoding) {
  const Codec& codec = kCodecs[encoding.type];
  return {encoding.scale * (codec.lowest - encoding.zero_point),
          encoding.scale * (codec.highest - encoding.zero_point)};
}

uint64_t CountOutside(const Encoding& encoding, ByteView elements, double lowest, double highest) {
  const size_t size = model::ElementSize(encoding.type);
  uint64_t outside = 0;
  std::array<double, 512> chunk;
  while (elements.size() >= size) {
    const auto reals = std::span(chunk).first(std::min(chunk.size(), elements.size() / size));
    kCodecs[encoding.type].read(encoding, elements, reals);
    outside += std::ranges::count_if(
        reals, [&](double real) { return std::isnan(real) || real < lowest || real > highest; });
    elements = elements.subspan(reals.size() * size);
  }
  return outside;
}

bool Holds(const Encoding& outer, const Encoding& inner) {
  return RangeOf(outer).first <= RangeOf(inner).first &&
         RangeOf(inner).second <= RangeOf(outer).second;
}

bool IsInteger(data_type type) { return type != DATA_TYPE_FLOAT32 && type != DATA_TYPE_FLOAT64; }

void ConvertElements(const Encoding& from, ByteView source, const Encoding& to,
                     MutableByteView target) {
  if (DifferInTopBit(from, to)) {
    std::ranges::transform(source, target.begin(), [](std::byte b) { return b ^ std::byte{0x80}; });
    return;
  }
  const size_t from_size = model::ElementSize(from.type);
  const size_t to_size = model::ElementSize(to.type);
  const size_t count = source.size() / from_size;
  std::array<double, 512> chunk;
  for (size_t done = 0; done < count; done += chunk.size()) {
    const auto reals = std::span(chunk).first(std::min(chunk.size(), count - done));
    kCodecs[from.type].read(from, source.subspan(done * from_size), reals);
    kCodecs[to.type].write(to, reals, target.subspan(done * to_size));
  }
}

}  // namespace trinity::host
