#include "host/element_types.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "model/tvn.h"

namespace trinity::host {
namespace {

// Going through doubles takes one reader and one writer for each type, not a loop for each pair.
struct Codec {
  void (*read)(const Encoding&, ByteView, std::span<double>);
  void (*write)(const Encoding&, std::span<const double>, MutableByteView);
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
constexpr Codec kCodec{Read<T>, Write<T>};

// In the order of data_type.
constexpr std::array<Codec, DATA_TYPE_MODEL> kCodecs{
    kCodec<uint8_t>,  kCodec<uint8_t>,  kCodec<int16_t>, kCodec<int8_t>,   kCodec<uint8_t>,
    kCodec<int16_t>,  kCodec<uint16_t>, kCodec<int32_t>, kCodec<uint32_t>, kCodec<int64_t>,
    kCodec<uint64_t>, kCodec<float>,    kCodec<double>};

}  // namespace

bool IsInteger(data_type type) { return type != DATA_TYPE_FLOAT32 && type != DATA_TYPE_FLOAT64; }

void ConvertElements(const Encoding& from, ByteView source, const Encoding& to,
                     MutableByteView target) {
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
