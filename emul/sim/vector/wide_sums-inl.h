// The inner loop of products of any width, and the way from its sums to stored numbers. See
// product_plan.h.
#if defined(TRINITY_WIDE_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_WIDE_SUMS_INL_H
#undef TRINITY_WIDE_SUMS_INL_H
#else
#define TRINITY_WIDE_SUMS_INL_H
#endif

#include "emul/sim/product_plan.h"
#include "emul/sim/vector/sums-inl.h"
#include "emul/sim/vector/wide_primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// RescaleWide of biased sums, for one vector of channels. The multiplication distributes over the
// parts of a sum, so each 32-bit part is multiplied on its own. Totals are kept 2^63 too high,
// since x86-64 shifts 64 bits quickly only if they have no sign.
class WideRescaler {
 public:
  struct Totals {
    I64 even;
    I64 odd;
  };

  WideRescaler(const model::WidePanelHeader& header, size_t first_lane) {
    int32_t multipliers[kLanes];
    int64_t starts[2][kLanes / 2];
    uint64_t shifts[2][kLanes / 2];
    int32_t excesses[kLanes];
    for (size_t i = 0; i < kLanes; ++i) {
      const model::ShortScale scale(header.ScaleOf(first_lane + i));
      multipliers[i] = scale.multiplier;
      shifts[i % 2][i / 2] = scale.right_shift;
      starts[i % 2][i / 2] = static_cast<int64_t>(
          static_cast<uint64_t>(header.bias[first_lane + i]) * scale.multiplier +
          (uint64_t{1} << (scale.right_shift - 1)) + kExcess);
      excesses[i] = static_cast<int32_t>(kExcess >> scale.right_shift);
    }
    multiplier_ = hn::LoadU(kI32, multipliers);
    start_ = {hn::LoadU(kI64, starts[0]), hn::LoadU(kI64, starts[1])};
    even_shift_ = hn::LoadU(kU64, shifts[0]);
    odd_shift_ = hn::LoadU(kU64, shifts[1]);
    excess_ = hn::LoadU(kI32, excesses);
  }

  Totals start() const { return start_; }

  // Adds part * 2^bits, for `bits` of at most 16.
  HWY_INLINE Totals Add(Totals totals, I32 part, int bits) const {
    const I32 factor = hn::ShiftLeftSame(multiplier_, bits);
    return {hn::Add(totals.even, hn::MulEven(part, factor)),
            hn::Add(totals.odd, hn::MulEven(OddLanes(part), OddLanes(factor)))};
  }

  HWY_INLINE I32 Finish(Totals totals) const {
    const auto odd = hn::ShiftLeft<32>(hn::BitCast(kU64, totals.odd) >> odd_shift_);
    const auto even = hn::BitCast(kU64, totals.even) >> even_shift_;
    return hn::Sub(hn::OddEven(hn::BitCast(kI32, odd), hn::BitCast(kI32, even)), excess_);
  }

 private:
  static constexpr uint64_t kExcess = uint64_t{1} << 63;

  I32 multiplier_;
  I32 excess_;  // what is left of kExcess in a result
  hn::Vec<decltype(kU64)> even_shift_;
  hn::Vec<decltype(kU64)> odd_shift_;
  // The compiler's own constructor of Totals would not be compiled for NEON.
  Totals start_{hn::Zero(kI64), hn::Zero(kI64)};
};

// Where one block of a tile's results goes.
struct BlockTarget {
  const model::WidePanelHeader& header;
  size_t lane;
  const model::WideEncoding& encoding;
  uint8_t* start;
  size_t row_bytes;
  size_t channels;
};

// The memory of one task. Its user stages the rows and the columns.
class BlockMultiplier {
 public:
  BlockMultiplier(const ProductPlan& plan, Scratch& scratch)
      : plan_(plan), pitch_(RoundUp(plan.shape.depth, 2)) {
    const size_t totals = plan.tile_rows * 2 * sizeof(WideRescaler::Totals);
    const size_t sums = plan.tile_rows * kBlockChannels * sizeof(int32_t);
    const size_t columns = pitch_ * kBlockChannels;
    // Staging may write a vector too many.
    const size_t numbers = 2 * columns + plan.tile_rows * pitch_ + 2 * kBlockChannels;
    std::byte* memory = scratch.Take<std::byte>(totals + sums + numbers * sizeof(int16_t));
    totals_ = reinterpret_cast<WideRescaler::Totals*>(memory);
    sums_ = reinterpret_cast<int32_t*>(memory + totals);
    columns_ = reinterpret_cast<int16_t*>(memory + totals + sums);
    spare_ = columns_ + columns;
    rows_ = spare_ + columns + kBlockChannels;
  }

  int16_t* Row(size_t index) const { return rows_ + index * pitch_; }
  int32_t* Sums(size_t row) const { return sums_ + row * kBlockChannels; }

  // across(k) is called in order, and gives the kth number of all the block's columns.
  template <class Across>
  HWY_INLINE void StageAcross(size_t depth, Across across) const {
    for (size_t k = 0; k < depth; k += 2) {
      const I16 first = across(k);
      const I16 second = k + 1 < depth ? across(k + 1) : hn::Zero(kI16);
      hn::StoreInterleaved2(first, second, kI16, columns_ + k * kBlockChannels);
    }
  }

  // stage(i, numbers) writes out column i.
  template <class Stage>
  HWY_INLINE void StageAlong(size_t channels, const Stage& stage) const {
    int16_t* const column = spare_;
    int16_t* const columns = columns_;
    for (size_t i = 0, pitch = pitch_; i < channels; ++i) {
      stage(i, column);
      column[plan_.shape.depth] = 0;
      for (size_t k = 0; k < pitch; k += 2) {
        std::memcpy(columns + k * kBlockChannels + 2 * i, column + k, 2 * sizeof(int16_t));
      }
    }
  }

  void Multiply(size_t rows, size_t depth, const BlockTarget& target) const {
    const size_t pairs = DivideRoundingUp(depth, 2);
    if (plan_.splits_columns || pairs > plan_.stretch_pairs) {
      return MultiplyInStretches(rows, pairs, target);
    }
    Sum(rows, columns_, {0, pairs});
    StoreSums(rows, target);
  }

  // For sums that are whole, and have not overflowed.
  HWY_NOINLINE void StoreSums(size_t rows, const BlockTarget& target) const {
    for (size_t first = 0; first < target.channels; first += kLanes) {
      const size_t lane = target.lane + first;
      const auto sum = [sums = sums_ + first](size_t row) {
        return hn::Load(kI32, sums + row * kBlockChannels);
      };
      if (plan_.shape.accumulator == model::Accumulator::k64Bits) {
        const WideRescaler rescale(target.header, lane);
        StoreVectors(rows, target, first, [=](size_t row) {
          return rescale.Finish(rescale.Add(rescale.start(), sum(row), 0));
        });
        continue;
      }
      int32_t fields[3][kLanes];
      for (size_t i = 0; i < kLanes; ++i) {
        fields[0][i] = static_cast<int32_t>(target.header.bias[lane + i]);
        fields[1][i] = target.header.ScaleOf(lane + i).multiplier;
        fields[2][i] = target.header.ScaleOf(lane + i).shift;
      }
      const I32 bias = hn::LoadU(kI32, fields[0]);
      const Rescaler rescale(hn::LoadU(kI32, fields[1]), hn::LoadU(kI32, fields[2]));
      const bool scaled = plan_.shape.accumulator == model::Accumulator::k32Bits;
      StoreVectors(rows, target, first, [=](size_t row) {
        const I32 biased = hn::Add(sum(row), bias);
        return scaled ? rescale(biased) : biased;
      });
    }
  }

 private:
  HWY_NOINLINE void Sum(size_t rows, const int16_t* columns, Interval pairs) const {
    const size_t pitch = pitch_;
    const int16_t* numbers = rows_ + 2 * pairs.begin;
    const int16_t* weights = columns + 2 * pairs.begin * kBlockChannels;
    int32_t* const results = sums_;
    InGroups<2>(rows, [&](auto group, size_t first) TRINITY_INLINE {
      I32 sums[group * 2];
      Unrolled<group * 2>([&](auto i) TRINITY_INLINE { sums[i] = hn::Zero(kI32); });
      Accumulate<false, 2>(sums, numbers + first * pitch, pitch, 2, weights, pairs.size());
      Unrolled<group * 2>([&](auto i) TRINITY_INLINE {
        hn::Store(sums[i], kI32, results + first * kBlockChannels + i * kLanes);
      });
    });
  }

  // Moves the high bytes of the columns to `spare_`.
  void SplitColumns(size_t pairs) const {
    for (size_t i = 0; i < 2 * pairs * kBlockChannels; i += kBlockChannels) {
      const I16 numbers = hn::Load(kI16, columns_ + i);
      hn::Store(hn::ShiftRight<8>(numbers), kI16, spare_ + i);
      hn::Store(hn::And(numbers, hn::Set(kI16, 0xFF)), kI16, columns_ + i);
    }
  }

  HWY_NOINLINE void MultiplyInStretches(size_t rows, size_t pairs,
                                        const BlockTarget& target) const {
    const WideRescaler rescale[2] = {{target.header, target.lane},
                                     {target.header, target.lane + kLanes}};
    for (size_t i = 0; i < 2 * rows; ++i) totals_[i] = rescale[i % 2].start();
    if (plan_.splits_columns) SplitColumns(pairs);
    for (int bits = 0; bits <= (plan_.splits_columns ? 8 : 0); bits += 8) {
      for (size_t first = 0; first < pairs; first += plan_.stretch_pairs) {
        Sum(rows, bits == 0 ? columns_ : spare_,
            {first, std::min(first + plan_.stretch_pairs, pairs)});
        for (size_t i = 0; i < 2 * rows; ++i) {
          totals_[i] = rescale[i % 2].Add(totals_[i], hn::Load(kI32, sums_ + i * kLanes), bits);
        }
      }
    }
    for (size_t half = 0; half * kLanes < target.channels; ++half) {
      StoreVectors(rows, target, half * kLanes,
                   [&](size_t row) { return rescale[half].Finish(totals_[2 * row + half]); });
    }
  }

  template <class Value>
  HWY_INLINE static void StoreVectors(size_t rows, const BlockTarget& target, size_t first_channel,
                                      const Value& value) {
    const WideEncoder encode(target.encoding);
    const size_t room = target.channels - first_channel;
    const size_t row_bytes = target.row_bytes;
    uint8_t* const start = target.start + first_channel * encode.width();
    for (size_t row = 0; row < rows; ++row) encode.Store(value(row), room, start + row * row_bytes);
  }

  const ProductPlan& plan_;
  size_t pitch_;
  WideRescaler::Totals* totals_;
  int32_t* sums_;
  int16_t* columns_;  // in pairs, as Accumulate reads them
  int16_t* spare_;
  int16_t* rows_;
};

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
