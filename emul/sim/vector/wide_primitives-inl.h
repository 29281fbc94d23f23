// Reading and writing vectors of numbers whose width is known only at run time.
#if defined(TRINITY_WIDE_PRIMITIVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_WIDE_PRIMITIVES_INL_H
#undef TRINITY_WIDE_PRIMITIVES_INL_H
#else
#define TRINITY_WIDE_PRIMITIVES_INL_H
#endif

#include "emul/sim/vector/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

using model::NumberType;

// WideCoding, to 32 bits.
class WideDecoder {
 public:
  explicit WideDecoder(model::WideCoding coding)
      : type_(coding.type),
        bytes_({coding.type == NumberType::kInt8 ? 1U : 0U}),
        zero_(hn::Set(kI32, coding.zero_point)) {}

  HWY_INLINE I32 operator()(const uint8_t* stored) const { return hn::Sub(Raw(stored), zero_); }

 private:
  HWY_INLINE I32 Raw(const uint8_t* stored) const {
    if (type_ == NumberType::kInt16) {
      const hn::Rebind<int16_t, decltype(kI32)> shorts;
      return hn::PromoteTo(kI32, hn::BitCast(shorts, hn::LoadU(kHalfU8, stored)));
    }
    return type_ == NumberType::kInt32 ? hn::BitCast(kI32, hn::LoadU(kU8, stored)) : bytes_(stored);
  }

  NumberType type_;
  Decoder bytes_;
  I32 zero_;
};

// Whether every decoded number fits in 16 bits.
constexpr bool IsShort(model::WideCoding coding) {
  return coding.type != NumberType::kInt16 || coding.zero_point == 0;
}

// A WideCoding that IsShort, to 16 bits.
class WideShortDecoder {
 public:
  explicit WideShortDecoder(model::WideCoding coding)
      : width_(WidthOf(coding.type)),
        bytes_({coding.type == NumberType::kInt8 ? 1U : 0U, coding.zero_point}) {}

  size_t width() const { return width_; }

  HWY_INLINE I16 operator()(const uint8_t* stored) const {
    return width_ == 1 ? bytes_(stored) : hn::BitCast(kI16, hn::LoadU(kU8, stored));
  }

  // May write up to a vector past the end.
  HWY_INLINE void Stage(Reader<>& reader, const uint8_t* stored, size_t count,
                        int16_t* staged) const {
    for (size_t i = 0; i < count; i += 2 * kLanes) {
      hn::StoreU((*this)(reader.At(stored + i * width_)), kI16, staged + i);
    }
  }

 private:
  size_t width_;
  ShortDecoder bytes_;
};

// WideEncoding.
class WideEncoder {
 public:
  explicit WideEncoder(const model::WideEncoding& output)
      : width_(WidthOf(output.coding.type)),
        zero_(hn::Set(kI32, output.coding.zero_point)),
        least_(Unshifted(output.low, output.coding)),
        most_(Unshifted(output.high, output.coding)),
        low_(hn::Set(kI32, output.low)),
        high_(hn::Set(kI32, output.high)) {}

  size_t width() const { return width_; }

  // Stores no more than `room` numbers.
  HWY_INLINE void Store(I32 values, size_t room, uint8_t* target) const {
    if (HWY_LIKELY(room >= kLanes)) return Store(values, target);
    uint8_t spare[kVectorBytes];
    Store(values, spare);
    std::memcpy(target, spare, room * width_);
  }

 private:
  static I32 Unshifted(int64_t limit, model::WideCoding coding) {
    return hn::Set(kI32, static_cast<int32_t>(
                             std::clamp<int64_t>(limit - coding.zero_point, INT32_MIN, INT32_MAX)));
  }

  HWY_INLINE void Store(I32 values, uint8_t* target) const {
    const I32 stored = hn::Add(hn::Clamp(values, least_, most_), zero_);
    if (width_ == 1) {
      hn::StoreU(hn::DemoteTo(kQuarterU8, hn::And(stored, hn::Set(kI32, 0xFF))), kQuarterU8,
                 target);
    } else if (width_ == 2) {
      const hn::Rebind<int16_t, decltype(kI32)> shorts;
      hn::StoreU(hn::BitCast(kHalfU8, hn::DemoteTo(shorts, stored)), kHalfU8, target);
    } else {
      // The limits may be out of the reach of a 32-bit value.
      hn::StoreU(hn::BitCast(kU8, hn::Clamp(stored, low_, high_)), kU8, target);
    }
  }

  size_t width_;
  I32 zero_;
  I32 least_;
  I32 most_;
  I32 low_;
  I32 high_;
};

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
