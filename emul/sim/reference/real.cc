// Operations on the real numbers that quantized ones stand for.
#include <array>
#include <cmath>

#include "emul/sim/reference/moments.h"
#include "emul/sim/reference/numbers.h"
#include "emul/sim/reference/reference.h"

namespace trinity::sim::reference {
namespace {

using model::NumberType;

void LoadReals(const model::RealCoding& coding, const uint8_t* array, model::Spread spread,
               Interval batch, Numbers<float>& reals) {
  LoadNumbers(coding.stored.type, array, spread, batch, reals);
  if (coding.stored.type == NumberType::kFloat32) return;
  for (size_t i = 0; i < batch.size(); ++i) {
    reals[i] = (reals[i] - static_cast<float>(coding.stored.zero_point)) * coding.scale;
  }
}

void StoreReals(const model::RealEncoding& output, uint8_t* array, Interval batch,
                const Numbers<float>& reals) {
  Numbers<int32_t> stored;
  for (size_t i = 0; i < batch.size(); ++i) stored[i] = output.Encode(reals[i]);
  StoreNumbers(output.stored.coding.type, array, batch, stored);
}

void StoreReal(const model::RealEncoding& output, uint8_t* array, size_t index, float real) {
  StoreNumber(output.stored.coding.type, array, index, output.Encode(real));
}

uint8_t* AsOperand(Numbers<float>& numbers) { return reinterpret_cast<uint8_t*>(numbers.data()); }

// exp(-distance * scale) for distances of 16 bits, as a product of one factor for each byte.
class Falloff {
 public:
  explicit Falloff(double scale) {
    for (size_t i = 0; i < low_.size(); ++i) {
      low_[i] = std::exp(-scale * static_cast<double>(i));
      high_[i] = std::exp(-scale * 256 * static_cast<double>(i));
    }
  }

  double operator()(uint16_t distance) const {
    return high_[distance >> 8] * low_[distance & 0xFF];
  }

 private:
  std::array<double, 256> low_{};
  std::array<double, 256> high_{};
};

// One line is the numbers that share a mean: `count` of them, `step` apart.
void StandardizeLine(const model::Standardize& op, const Operands& at, size_t first, size_t count,
                     size_t step) {
  const size_t end = first + count * step;
  Moments moments;
  for (size_t i = first; i < end; i += step) moments.Add(LoadDecoded(op.input.stored, at.input, i));
  const Score score(op, moments);
  for (size_t i = first; i < end; i += step) {
    const auto gamma = LoadAt<float>(at.weights, i % op.channels);
    const auto beta = LoadAt<float>(at.weights, op.channels + i % op.channels);
    StoreReal(op.output, at.output, i,
              score.Of(LoadDecoded(op.input.stored, at.input, i)) * gamma + beta);
  }
}

}  // namespace

void Run(const model::RealUnary& op, const Operands& at) {
  Numbers<float> reals;
  Numbers<float> results;
  InBatches(op.function.count, [&](Interval batch) {
    LoadReals(op.input, at.input, {op.function.count}, batch, reals);
    Run(model::PlainUnary{op.function.kind, static_cast<uint32_t>(batch.size())},
        {AsOperand(reals), nullptr, nullptr, AsOperand(results)});
    StoreReals(op.output, at.output, batch, results);
  });
}

void Run(const model::RealBinary& op, const Operands& at) {
  Numbers<float> first;
  Numbers<float> second;
  Numbers<float> results;
  InBatches(op.count, [&](Interval batch) {
    LoadReals(op.first.coding, at.input, op.first.elements, batch, first);
    LoadReals(op.second.coding, at.second_input, op.second.elements, batch, second);
    const auto count = static_cast<uint32_t>(batch.size());
    const model::PlainBinary plain{op.kind, NumberType::kFloat32, count, {count}, {count}};
    // Only arithmetic on integers can fail.
    std::ignore = Run(plain, {AsOperand(first), AsOperand(second), nullptr, AsOperand(results)});
    LoadNumbers(plain.output_type(), AsOperand(results), {count}, {0, count}, first);
    StoreReals(op.output, at.output, batch, first);
  });
}

void Run(const model::RealAverage& op, const Operands& at) {
  size_t next = 0;
  ForEachPixel(op.batch, op.rows.output, op.columns.output, [&](size_t item, auto y, auto x) {
    const Interval rows = Covered(op.rows, y);
    const Interval columns = Covered(op.columns, x);
    const float share = op.input.scale / static_cast<float>(rows.size() * columns.size());
    for (size_t c = 0; c < op.channels; ++c) {
      int64_t sum = 0;
      for (size_t row = rows.begin; row < rows.end; ++row) {
        for (size_t column = columns.begin; column < columns.end; ++column) {
          const size_t pixel = (item * op.rows.input + row) * op.columns.input + column;
          sum += LoadDecoded(op.input.stored, at.input, pixel * op.channels + c);
        }
      }
      StoreReal(op.output, at.output, next++, static_cast<float>(sum) * share);
    }
  });
}

void Run(const model::RealResize& op, const Operands& at) {
  size_t next = 0;
  ForEachBlend(op, at.weights, [&](const auto& corners, auto row, auto column) {
    const auto steps = [&](size_t corner) {
      return static_cast<float>(LoadDecoded(op.input.stored, at.input, corners[corner]));
    };
    const auto mix = [](float a, float b, float fraction) { return a + (b - a) * fraction; };
    const float top = mix(steps(0), steps(2), column.fraction);
    const float bottom = mix(steps(1), steps(3), column.fraction);
    StoreReal(op.output, at.output, next++, mix(top, bottom, row.fraction) * op.input.scale);
  });
}

void Run(const model::RealSoftmax& op, const Operands& at) {
  const Falloff falloff(op.input.scale);
  model::WithNumberType(op.input.stored.type, [&]<class Stored>(Stored) {
    for (size_t first = 0; first < size_t{op.rows} * op.depth; first += op.depth) {
      const auto number = [&](size_t i) {
        return Cast<int32_t>(LoadAt<Stored>(at.input, first + i));
      };
      int32_t maximum = INT32_MIN;
      for (size_t i = 0; i < op.depth; ++i) maximum = std::max(maximum, number(i));
      const auto term = [&](size_t i) {
        return falloff(static_cast<uint16_t>(maximum - number(i)));
      };
      double sum = 0;
      for (size_t i = 0; i < op.depth; ++i) sum += term(i);
      const double share = 1 / std::max(sum, 1.0);
      Numbers<float> reals;
      InBatches(op.depth, [&](Interval batch) {
        for (size_t i = 0; i < batch.size(); ++i) {
          reals[i] = static_cast<float>(term(batch.begin + i) * share);
        }
        StoreReals(op.output, at.output, {first + batch.begin, first + batch.end}, reals);
      });
    }
  });
}

void Run(const model::Standardize& op, const Operands& at) {
  const size_t picture = size_t{op.pixels} * op.channels;
  for (size_t first = 0; first < op.batch * picture; first += picture) {
    if (op.kind == model::Standardize::Kind::kInstance) {
      for (size_t c = 0; c < op.channels; ++c) {
        StandardizeLine(op, at, first + c, op.pixels, op.channels);
      }
    } else {
      for (size_t pixel = 0; pixel < op.pixels; ++pixel) {
        StandardizeLine(op, at, first + pixel * op.channels, op.channels, 1);
      }
    }
  }
}

}  // namespace trinity::sim::reference
