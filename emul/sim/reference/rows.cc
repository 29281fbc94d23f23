// Functions of whole rows.
#include <bit>

#include "emul/sim/reference/numbers.h"
#include "emul/sim/reference/reference.h"
#include "emul/sim/reference/softmax.h"
#include "model/curve_table.h"

namespace trinity::sim::reference {
namespace {

using model::Normalize;
using model::NumberType;
using model::Scale;

// One row of the input and of the output.
struct Row {
  const Normalize& op;
  const uint8_t* input;
  uint8_t* output;

  template <class Number = int32_t>
  Number At(size_t i) const {
    return LoadNumber<Number>(op.input.type, input, i);
  }

  template <class Number = int32_t>
  Number Maximum() const {
    Number maximum = std::numeric_limits<Number>::lowest();
    for (size_t i = 0; i < op.depth; ++i) maximum = std::max(maximum, At<Number>(i));
    return maximum;
  }

  // Stores value(i) + zero_point, limited to the output's type.
  template <class Value>
  void Store(int32_t zero_point, const Value& value) const {
    const model::WideEncoding encoding{{op.output, zero_point}};
    for (size_t i = 0; i < op.depth; ++i) StoreEncoded(encoding, output, i, value(i));
  }
};

template <class Visit>
void ForEachRow(const Normalize& op, const Operands& at, const Visit& visit) {
  for (size_t first = 0; first < size_t{op.rows} * op.depth; first += op.depth) {
    visit(
        Row{op, at.input + first * WidthOf(op.input.type), at.output + first * WidthOf(op.output)});
  }
}

void NormalizeFloats(const Row& row) {
  const Normalize& op = row.op;
  const auto maximum = row.Maximum<float>();
  const auto term = [&](float x) {
    if (op.kind == Normalize::Kind::kUnitLength) return x * x;
    return std::exp((x - maximum) * (op.kind == Normalize::Kind::kSoftmax ? op.beta : 1));
  };
  float sum = 0;
  for (size_t i = 0; i < op.depth; ++i) sum += term(row.At<float>(i));
  const float length = std::max(std::sqrt(sum), 1e-6F);
  const float logarithm = std::log(sum);
  const auto result = [&](float x) {
    if (op.kind == Normalize::Kind::kUnitLength) return x / length;
    return op.kind == Normalize::Kind::kSoftmax ? term(x) / sum : x - maximum - logarithm;
  };
  for (size_t i = 0; i < op.depth; ++i) StoreAt(row.output, i, Canonical(result(row.At<float>(i))));
}

void ScaleToUnitLength(const Row& row) {
  const auto value = [&](size_t i) { return row.At(i) - row.op.input.zero_point; };
  int64_t sum = 0;
  for (size_t i = 0; i < row.op.depth; ++i) sum += int64_t{value(i)} * value(i);
  // TensorFlow Lite's reference kernel lacks this loop, and overflows without it.
  int halvings = 0;
  for (; sum > INT32_MAX; sum /= 4) ++halvings;
  Scale scale = ReciprocalSquareRoot(static_cast<int32_t>(sum));
  scale.shift -= halvings;
  if (row.op.output == NumberType::kUint8) {
    return row.Store(128, [&](size_t i) { return Rescale(value(i) * 128, scale); });
  }
  scale.shift += 7;
  row.Store(0, [&](size_t i) { return Rescale(value(i), scale); });
}

// The softmax of 8-bit numbers, and its logarithm.
class ByteSoftmax {
 public:
  explicit ByteSoftmax(const Normalize& op) {
    const double beta = op.kind == Normalize::Kind::kSoftmax ? op.beta : 1;
    step_ = model::ScaleNear(beta * op.input_scale * 0x1p26);
    farthest_ = (31 << 26) >> step_.shift;
    for (int32_t distance = 0; distance <= std::min(farthest_, 255); ++distance) {
      exponentials_[distance] = Exponential(Rescale(-distance, step_));
    }
  }

  void operator()(const Row& row) const {
    const int32_t maximum = row.Maximum();
    const auto distance = [&](size_t i) { return static_cast<uint8_t>(maximum - row.At(i)); };
    uint64_t sum = 0;
    for (size_t i = 0; i < row.op.depth; ++i) sum += SummandOf(exponentials_[distance(i)]);
    sum = std::max<uint64_t>(sum, SummandOf(INT32_MAX));
    const model::WideCoding output{row.op.output};
    if (row.op.kind == Normalize::Kind::kSoftmax) {
      const Shares shares(sum, 8 * static_cast<int>(WidthOf(output.type)));
      return row.Store(output.lowest(),
                       [&](size_t i) { return shares.Of(exponentials_[distance(i)]); });
    }
    const int32_t logarithm = Logarithm(sum);
    row.Store(output.highest(), [&](size_t i) {
      if (distance(i) > farthest_) return INT32_MIN;
      const int64_t result = int64_t{Rescale(-distance(i), step_)} - logarithm;
      return model::RoundingShift(static_cast<int32_t>(std::max<int64_t>(result, INT32_MIN)), 22);
    });
  }

 private:
  Scale step_;  // from a distance to Q26
  int32_t farthest_;
  Exponentials exponentials_{};
};

// The softmax of int16 looks up exp(x) for x from -10 to 0, and 1 / (1 + x) for x from 0 to 1.
void SoftmaxOfShorts(const Row& row) {
  using model::CurveTable;
  constexpr double kSteps = UINT16_MAX;
  static const model::CurvePoints exponentials =
      CurveTable([](double x) { return std::exp(x); }, 10 / kSteps, INT16_MAX, 2 / kSteps, 0);
  static const model::CurvePoints reciprocals =
      CurveTable([](double x) { return 1 / (1 + x); }, 1 / kSteps, INT16_MIN, 2 / kSteps, 0);
  const auto look_up = [](const model::CurvePoints& points, int64_t x) {
    return model::OnCurve(points,
                          static_cast<int16_t>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX)));
  };

  const Scale step = model::ScaleNear(row.op.input_scale * row.op.beta / (10 / kSteps));
  const int32_t maximum = row.Maximum();
  int64_t sum = 0;
  for (size_t i = 0; i < row.op.depth; ++i) {
    const int32_t below = LoadAt<int16_t>(row.input, i) - maximum;
    const int16_t exponential = look_up(exponentials, int64_t{Rescale(below, step)} + INT16_MAX);
    StoreAt(row.output, i, exponential);
    sum += exponential;
  }
  const int bits = static_cast<int>(std::bit_width<uint64_t>(std::max<int64_t>(sum, 2)));
  const int64_t from_one_to_two = (((sum << 17) >> (bits - 1)) + 1) >> 1;  // in Q16
  const int64_t reciprocal = look_up(reciprocals, from_one_to_two - (3 << 15));
  row.Store(0, [&](size_t i) {
    const int64_t product = LoadAt<int16_t>(row.output, i) * reciprocal;
    return static_cast<int32_t>((product + (int64_t{1} << (bits - 2))) >> (bits - 1));
  });
}

}  // namespace

void Run(const Normalize& op, const Operands& at) {
  if (op.input.type == NumberType::kFloat32) return ForEachRow(op, at, NormalizeFloats);
  if (op.input.type == NumberType::kInt16) return ForEachRow(op, at, SoftmaxOfShorts);
  if (op.kind == Normalize::Kind::kUnitLength) return ForEachRow(op, at, ScaleToUnitLength);
  ForEachRow(op, at, ByteSoftmax(op));
}

void Run(const model::LocalResponse& op, const Operands& at) {
  const auto real = [&](size_t place) {
    const auto& [coding, scale] = op.input;
    if (coding.type == NumberType::kFloat32) return LoadAt<float>(at.input, place);
    return static_cast<float>(LoadDecoded(coding, at.input, place)) * scale;
  };
  for (size_t first = 0; first < size_t{op.rows} * op.depth; first += op.depth) {
    for (size_t i = 0; i < op.depth; ++i) {
      const size_t end = std::min<size_t>(i + op.beyond, op.depth);
      float sum = 0;
      for (size_t k = i - std::min<size_t>(i, op.before); k < end; ++k) {
        sum += real(first + k) * real(first + k);
      }
      const float result = real(first + i) * std::pow(op.bias + op.alpha * sum, -op.beta);
      if (op.output.coding.type == NumberType::kFloat32) {
        StoreAt(at.output, first + i, Canonical(result));
      } else {
        StoreEncoded({op.output.coding}, at.output, first + i, StepsOf(result, op.output.scale));
      }
    }
  }
}

}  // namespace trinity::sim::reference
