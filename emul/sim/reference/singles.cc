// Operations on one number of any width at a time.
#include <functional>
#include <numbers>

#include "emul/sim/reference/numbers.h"
#include "emul/sim/reference/reference.h"
#include "model/curve_table.h"

namespace trinity::sim::reference {
namespace {

using model::Curve;
using model::NumberType;
using model::PlainUnary;

float ApproximateGelu(float x) {
  constexpr float kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5F * x * (1 + std::tanh(kRootOfTwoOverPi * (x + 0.044715F * x * x * x)));
}

float Apply(PlainUnary::Kind kind, float x) {
  using enum PlainUnary::Kind;
  switch (kind) {
    case kAbsolute:
      return std::abs(x);
    case kNegate:
      return -x;
    case kSign:
      return (x > 0 ? 1.0F : 0.0F) - (x < 0 ? 1.0F : 0.0F);
    case kFloor:
      return std::floor(x);
    case kCeiling:
      return std::ceil(x);
    case kRound:
      return std::nearbyint(x) + (x != 0 ? 0.0F : x);  // the reference rounds up to +0
    case kSquareRoot:
      return std::sqrt(x);
    case kReciprocalSquareRoot:
      return 1 / std::sqrt(x);
    case kExponential:
      return std::exp(x);
    case kLogarithm:
      return std::log(x);
    case kSine:
      return std::sin(x);
    case kCosine:
      return std::cos(x);
    case kLogistic:
      return x < -9 ? std::exp(x) : 1 / (1 + std::exp(-x));
    case kTanh:
      return std::tanh(x);
    case kElu:
      return x < 0 ? std::expm1(x) : x;
    case kGelu:
      return 0.5F * x * std::erfc(x * (-std::numbers::sqrt2_v<float> / 2));
    case kApproximateGelu:
      return ApproximateGelu(x);
    case kHardSwish:
      break;
  }
  return x * std::min(6.0F, std::max(0.0F, x + 3)) / 6;
}

// Stores map(number) for each number of the input.
template <class From, class To, class Map>
void MapNumbers(uint32_t count, NumberType input, NumberType output, const Operands& at,
                const Map& map) {
  Numbers<From> numbers;
  Numbers<To> results;
  InBatches(count, [&](Interval batch) {
    LoadNumbers(input, at.input, {count}, batch, numbers);
    for (size_t i = 0; i < batch.size(); ++i) results[i] = map(numbers[i]);
    StoreNumbers(output, at.output, batch, results);
  });
}

// The logistic function in 65536ths, at steps of 1/24. Each point is raised by half of the error
// that a straight line makes in the middle, as in a CurveTable.
const std::array<uint16_t, 256>& LogisticPoints() {
  static const std::array<uint16_t, 256> points = [] {
    const auto exact = [](double step) { return 65536 / (1 + std::exp(-step / 24)); };
    std::array<uint16_t, 256> table{};
    for (int i = 0; i < 255; ++i) {
      const double error = exact(i + 0.5) - (exact(i) + exact(i + 1)) / 2;
      table[i] = static_cast<uint16_t>(std::lround(exact(i) + error / 2));
    }
    table.back() = UINT16_MAX;
    return table;
  }();
  return points;
}

// The logistic function and tanh, which is the same curve at twice the speed.
class Sigmoid {
 public:
  explicit Sigmoid(const Curve& op) : is_tanh_(op.kind == Curve::Kind::kTanh) {
    // The reference takes a scale very near 2^-12, or for tanh also 2^-11, as exactly that.
    const float exponent = std::log(op.input_scale) * (1 / std::numbers::ln2_v<float>)+12;
    const auto is_near = [&](float whole) { return std::abs(exponent - whole) < 1e-3F; };
    if (is_near(0) || (is_tanh_ && is_near(1))) {
      multiplier_ = is_near(0) ? 3 : 6;
      return;
    }
    double factor = double{op.input_scale} * 3 * 4096;
    for (; factor <= INT16_MAX / 2.0 && shift_ <= 30; ++shift_) factor *= 2;
    multiplier_ = static_cast<int64_t>(std::min(factor, 0x1p31));
  }

  int32_t operator()(int32_t number) const {
    const int64_t x = (number * multiplier_ + (int64_t{1} << shift_ >> 1)) >> shift_;
    const int bits = is_tanh_ ? 8 : 9;
    const int64_t index = std::abs(x) >> bits;
    int32_t y = is_tanh_ ? 0xFFFF << 8 : 0x7FFF << 10;
    if (index < 255) {
      const auto fraction = static_cast<int32_t>(std::abs(x) - (index << bits));
      y = (points_[index] << bits) + fraction * (points_[index + 1] - points_[index]);
    }
    if (is_tanh_) return (x >= 0 ? y - (1 << 23) + 128 : (1 << 23) - y + 127) >> 8;
    return (x >= 0 ? y + 512 : (1 << 25) - y + 511) >> 10;
  }

 private:
  const std::array<uint16_t, 256>& points_ = LogisticPoints();
  bool is_tanh_;
  int64_t multiplier_ = 0;  // with the shift, to 12288ths
  int shift_ = 0;
};

}  // namespace

void Run(const PlainUnary& op, const Operands& at) {
  for (size_t i = 0; i < op.count; ++i) {
    StoreAt(at.output, i, Canonical(Apply(op.kind, LoadAt<float>(at.input, i))));
  }
}

void Run(const model::Requantize& op, const Operands& at) {
  MapNumbers<int32_t, int32_t>(
      op.count, op.input.type, op.output.coding.type, at, [op](int64_t raw) {
        const auto value = static_cast<int32_t>(raw - op.input.zero_point);
        if (value >= 0) return op.output.Encode(Rescale(value, op.scale));
        return op.output.Encode(
            Rescale(model::WrappingMultiply(value, op.mirror != 0 ? -1 : 1), op.negative_scale));
      });
}

void Run(const model::Convert& op, const Operands& at) {
  if (op.kind == model::Convert::Kind::kQuantize) {
    const model::WideEncoding output{{op.output, op.zero_point}};
    MapNumbers<float, int32_t>(op.count, op.input, op.output, at, [&](float value) {
      return output.Encode(StepsOf(value, op.scale));
    });
  } else if (op.kind == model::Convert::Kind::kSaturatingCast) {
    const model::WideCoding output{op.output};
    MapNumbers<float, int32_t>(op.count, op.input, op.output, at, [&](double value) {
      if (std::isnan(value)) return op.output == NumberType::kInt32 ? INT32_MAX : 0;
      return static_cast<int32_t>(std::clamp<double>(value, output.lowest(), output.highest()));
    });
  } else if (op.kind == model::Convert::Kind::kDequantize) {
    MapNumbers<int32_t, float>(op.count, op.input, op.output, at, [op](int32_t value) {
      return static_cast<float>(value - op.zero_point) * op.scale;
    });
  } else if (op.input == NumberType::kFloat32) {
    MapNumbers<float, float>(op.count, op.input, op.output, at, std::identity());
  } else {
    MapNumbers<int64_t, int64_t>(op.count, op.input, op.output, at, std::identity());
  }
}

void Run(const Curve& op, const Operands& at) {
  const auto map = [&](const auto& function) {
    MapNumbers<int32_t, int32_t>(op.count, NumberType::kInt16, NumberType::kInt16, at, function);
  };
  if (op.kind != Curve::Kind::kTable) return map(Sigmoid(op));
  const auto points = LoadAt<model::CurvePoints>(at.weights, 0);
  map([&](int32_t x) { return model::OnCurve(points, static_cast<int16_t>(x)); });
}

}  // namespace trinity::sim::reference
