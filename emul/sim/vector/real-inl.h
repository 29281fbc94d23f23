// Operations on the real numbers that quantized ones stand for. Each does the reference's float32
// operations in the reference's order, so the two agree to the last bit.
#if defined(TRINITY_REAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_REAL_INL_H
#undef TRINITY_REAL_INL_H
#else
#define TRINITY_REAL_INL_H
#endif

#include <vector>

#include "emul/sim/parts.h"
#include "emul/sim/reference/moments.h"
#include "emul/sim/vector/wide_elementwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// The decoded numbers of one operand, from any position to its very end.
class StepReader {
 public:
  StepReader(model::WideCoding coding, const uint8_t* start, size_t bytes)
      : decode_(coding), reader_(start + bytes), start_(start), width_(WidthOf(coding.type)) {}

  HWY_INLINE I32 At(size_t index) { return decode_(reader_.At(start_ + index * width_)); }

 private:
  WideDecoder decode_;
  Reader<> reader_;
  const uint8_t* start_;
  size_t width_;
};

// RealEncoding, into one operand.
class RealWriter {
 public:
  RealWriter(const model::RealEncoding& output, uint8_t* start)
      : encode_(output.stored), scale_(hn::Set(kF32, output.scale)), start_(start) {}

  // Stores no more than `room` numbers.
  HWY_INLINE void Store(F32 reals, size_t index, size_t room) const {
    using model::RealEncoding;
    F32 steps = hn::Div(reals, scale_);
    steps = hn::Clamp(hn::IfThenElseZero(hn::Eq(steps, steps), steps),
                      hn::Set(kF32, -RealEncoding::kMostSteps),
                      hn::Set(kF32, RealEncoding::kMostSteps));
    steps = hn::Add(steps, hn::CopySignToAbs(hn::Set(kF32, RealEncoding::kNearlyHalf), steps));
    encode_.Store(hn::ConvertTo(kI32, steps), room, start_ + index * encode_.width());
  }

 private:
  WideEncoder encode_;
  F32 scale_;
  uint8_t* start_;
};

// RealCoding, of an input that may also be float32.
class RealDecoder {
 public:
  explicit RealDecoder(const model::RealCoding& coding)
      : decode_(coding.stored),
        scale_(hn::Set(kF32, coding.scale)),
        is_float_(coding.stored.type == NumberType::kFloat32) {}

  HWY_INLINE F32 operator()(const uint8_t* stored) const {
    return is_float_ ? LoadFloats(stored) : hn::Mul(hn::ConvertTo(kF32, decode_(stored)), scale_);
  }

 private:
  WideDecoder decode_;
  F32 scale_;
  bool is_float_;
};

inline void Run(const model::RealBinary& op, const Operands& at, ThreadPool& pool) {
  if (!HasFloatLanes(op.kind)) return reference::Run(op, at);
  const RealDecoder first(op.first.coding);
  const RealDecoder second(op.second.coding);
  const RealWriter output(op.output, at.output);
  ForEachPairOfVectors(
      op.count, {op.first.elements, op.first.type()}, {op.second.elements, op.second.type()}, at,
      pool, [=, kind = op.kind](const uint8_t* a, const uint8_t* b, size_t position, size_t room) {
        output.Store(CombineFloatLanes(kind, first(a), second(b)), position, room);
      });
}

// The functions come from the C library, and have no vector form that gives the same bits.
inline void Run(const model::RealUnary& op, const Operands& at, ThreadPool& pool) {
  const size_t count = op.function.count;
  pool.RunRanges(count, 64, 30 * count, [&](size_t begin, size_t end, Scratch&) {
    model::RealUnary part = op;
    part.function.count = end - begin;
    const model::Spans skipped = RealSpans(op, begin, begin);
    reference::Run(part, {at.input + skipped[model::kInput], nullptr, nullptr,
                          at.output + skipped[model::kOutput]});
  });
}

inline void Run(const model::RealSoftmax& op, const Operands& at, ThreadPool& pool) {
  RunInParts(op, &model::RealSoftmax::rows, 12 * uint64_t{op.depth} + 50, at, pool);
}

// Calls visit(input, output, item, row) for each row of an operation's output pictures.
template <class Op, class Visit>
void ForEachRealRow(const Op& op, size_t rows, uint64_t cycles, const Operands& at,
                    ThreadPool& pool, const Visit& visit) {
  const size_t input_bytes = OperandSpans(op)[model::kInput];
  pool.RunRanges(op.batch * rows, 1, cycles, [&](size_t begin, size_t end, Scratch&) HWY_FLATTEN {
    StepReader input(op.input.stored, at.input, input_bytes);
    const RealWriter output(op.output, at.output);
    for (size_t line = begin; line < end; ++line) visit(input, output, line / rows, line % rows);
  });
}

inline void Run(const model::RealAverage& op, const Operands& at, ThreadPool& pool) {
  // With more taps, a sum could pass 32 bits.
  constexpr uint64_t kMostTaps = 1 << 15;
  const uint64_t taps = uint64_t{op.rows.taps} * op.columns.taps;
  if (taps > kMostTaps) return reference::Run(op, at);
  const size_t channels = op.channels;
  const auto average = [&](StepReader& input, const RealWriter& output, size_t item, size_t y) {
    const Interval rows = Covered(op.rows, y);
    for (size_t x = 0; x < op.columns.output; ++x) {
      const Interval columns = Covered(op.columns, x);
      const F32 share =
          hn::Set(kF32, op.input.scale / static_cast<float>(rows.size() * columns.size()));
      const size_t first = ((item * op.rows.output + y) * op.columns.output + x) * channels;
      for (size_t c = 0; c < channels; c += kLanes) {
        I32 sum = hn::Zero(kI32);
        for (size_t row = rows.begin; row < rows.end; ++row) {
          const size_t start = (item * op.rows.input + row) * op.columns.input;
          for (size_t pixel = start + columns.begin; pixel < start + columns.end; ++pixel) {
            sum = hn::Add(sum, input.At(pixel * channels + c));
          }
        }
        output.Store(hn::Mul(hn::ConvertTo(kF32, sum), share), first + c, channels - c);
      }
    }
  };
  const uint64_t cycles = OperandSpans(op.geometry())[model::kOutput] * (taps + 8) / 4;
  ForEachRealRow(op, op.rows.output, cycles, at, pool, average);
}

HWY_INLINE F32 Mix(F32 a, F32 b, float fraction) {
  return hn::Add(a, hn::Mul(hn::Sub(b, a), hn::Set(kF32, fraction)));
}

inline void Run(const model::RealResize& op, const Operands& at, ThreadPool& pool) {
  using model::ResizeTap;
  const size_t channels = op.channels;
  const auto blend = [&](StepReader& input, const RealWriter& output, size_t item, size_t y) {
    const auto row = LoadAt<ResizeTap>(at.weights, y).Within(op.input_rows);
    const F32 scale = hn::Set(kF32, op.input.scale);
    for (size_t x = 0; x < op.output_columns; ++x) {
      const auto column =
          LoadAt<ResizeTap>(at.weights, op.output_rows + x).Within(op.input_columns);
      const size_t first = ((item * op.output_rows + y) * op.output_columns + x) * channels;
      for (size_t c = 0; c < channels; c += kLanes) {
        const auto along = [&](size_t source_row) TRINITY_INLINE {
          const size_t start = (item * op.input_rows + source_row) * op.input_columns;
          const F32 left = hn::ConvertTo(kF32, input.At((start + column.first) * channels + c));
          const F32 right = hn::ConvertTo(kF32, input.At((start + column.second) * channels + c));
          return Mix(left, right, column.fraction);
        };
        const F32 steps = Mix(along(row.first), along(row.second), row.fraction);
        output.Store(hn::Mul(steps, scale), first + c, channels - c);
      }
    }
  };
  const uint64_t cycles = 2 * OperandSpans(op.geometry())[model::kOutput];
  ForEachRealRow(op, op.output_rows, cycles, at, pool, blend);
}

// The Moments of each lane.
class LaneMoments {
 public:
  HWY_INLINE void Add(I32 steps) {
    const I32 odd = OddLanes(steps);
    const I32 one = hn::Set(kI32, 1);
    even_sum_ = hn::Add(even_sum_, hn::MulEven(steps, one));
    odd_sum_ = hn::Add(odd_sum_, hn::MulEven(odd, one));
    even_squares_ = hn::Add(even_squares_, hn::MulEven(steps, steps));
    odd_squares_ = hn::Add(odd_squares_, hn::MulEven(odd, odd));
  }

  std::array<Moments, kLanes> Lanes() const {
    int64_t parts[4][kLanes / 2];
    hn::StoreU(even_sum_, kI64, parts[0]);
    hn::StoreU(odd_sum_, kI64, parts[1]);
    hn::StoreU(even_squares_, kI64, parts[2]);
    hn::StoreU(odd_squares_, kI64, parts[3]);
    std::array<Moments, kLanes> lanes;
    for (size_t i = 0; i < kLanes; ++i) {
      lanes[i] = {parts[i % 2][i / 2], static_cast<uint64_t>(parts[2 + i % 2][i / 2])};
    }
    return lanes;
  }

  // The compiler's own constructor would not be compiled for NEON.
  LaneMoments()
      : even_sum_(hn::Zero(kI64)),
        odd_sum_(even_sum_),
        even_squares_(even_sum_),
        odd_squares_(even_sum_) {}

 private:
  I64 even_sum_;
  I64 odd_sum_;
  I64 even_squares_;
  I64 odd_squares_;
};

// One thread's share of a Standardize.
class Standardizer {
 public:
  Standardizer(const model::Standardize& op, const Operands& at)
      : input_(op.input.stored, at.input, OperandSpans(op)[model::kInput]),
        output_(op.output, at.output),
        op_(op),
        weights_(at.weights),
        weight_reader_(at.weights + OperandSpans(op)[model::kWeights]) {}

  // One vector of channels of one picture.
  void RunInstance(size_t item, size_t channel) {
    const size_t step = op_.channels;
    const size_t first = item * op_.pixels * step + channel;
    const size_t end = first + op_.pixels * step;
    LaneMoments moments;
    for (size_t i = first; i < end; i += step) moments.Add(input_.At(i));
    int32_t centres[kLanes];
    float gains[kLanes];
    float offsets[kLanes];
    for (size_t i = 0; const Moments& lane : moments.Lanes()) {
      const Score score(op_, lane);
      centres[i] = score.centre;
      gains[i] = score.gain;
      offsets[i++] = score.offset;
    }
    const Factors factors = FactorsAt(channel);
    for (size_t i = first; i < end; i += step) {
      Finish(i, step - channel, hn::LoadU(kI32, centres), hn::LoadU(kF32, gains),
             hn::LoadU(kF32, offsets), factors);
    }
  }

  void RunPixel(size_t pixel) {
    const size_t channels = op_.channels;
    const size_t first = pixel * channels;
    LaneMoments moments;
    for (size_t c = 0; c < channels; c += kLanes) {
      const auto inside = hn::FirstN(kI32, std::min(channels - c, kLanes));
      moments.Add(hn::IfThenElseZero(inside, input_.At(first + c)));
    }
    Moments total;
    for (const Moments& lane : moments.Lanes()) total.squares += lane.squares;
    const Score score(op_, total);
    for (size_t c = 0; c < channels; c += kLanes) {
      Finish(first + c, channels - c, hn::Set(kI32, score.centre), hn::Set(kF32, score.gain),
             hn::Set(kF32, score.offset), FactorsAt(c));
    }
  }

 private:
  struct Factors {
    F32 gamma;
    F32 beta;
  };

  HWY_INLINE Factors FactorsAt(size_t channel) {
    const F32 gamma = LoadFloats(weight_reader_.At(weights_ + channel * sizeof(float)));
    return {gamma,
            LoadFloats(weight_reader_.At(weights_ + (op_.channels + channel) * sizeof(float)))};
  }

  HWY_INLINE void Finish(size_t index, size_t room, I32 centre, F32 gain, F32 offset,
                         const Factors& factors) {
    const F32 centred = hn::ConvertTo(kF32, hn::Sub(input_.At(index), centre));
    const F32 score = hn::Add(hn::Mul(centred, gain), offset);
    output_.Store(hn::Add(hn::Mul(score, factors.gamma), factors.beta), index, room);
  }

  StepReader input_;
  RealWriter output_;
  const model::Standardize& op_;
  const uint8_t* weights_;
  Reader<> weight_reader_;
};

inline void Run(const model::Standardize& op, const Operands& at, ThreadPool& pool) {
  const bool by_channel = op.kind == model::Standardize::Kind::kInstance;
  const size_t per_item = by_channel ? DivideRoundingUp(op.channels, kLanes) : op.pixels;
  const uint64_t cycles = uint64_t{2} * op.batch * op.pixels * op.channels;
  pool.RunRanges(op.batch * per_item, 1, cycles,
                 [&](size_t begin, size_t end, Scratch&) HWY_FLATTEN {
                   Standardizer standardizer(op, at);
                   for (size_t part = begin; part < end; ++part) {
                     if (by_channel) {
                       standardizer.RunInstance(part / per_item, part % per_item * kLanes);
                     } else {
                       standardizer.RunPixel(part);
                     }
                   }
                 });
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
