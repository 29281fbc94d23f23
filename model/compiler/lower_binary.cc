// Operators on two tensors, element by element, with numpy's broadcasting.
#include <cmath>

#include "model/compiler/lowerings.h"

namespace trinity::model {
namespace {

using Kind = Binary::Kind;

// Looking for a weighted sum tries all pairs of bytes, so it is not worth it for fewer elements.
constexpr uint32_t kElementsWorthASearch = 2048;

Dims WithRank(Dims shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Result<Dims> BroadcastShape(const Value& first, const Value& second) {
  const size_t rank = std::max(first.rank(), second.rank());
  Dims shape = WithRank(first.shape, rank);
  const Dims other = WithRank(second.shape, rank);
  for (size_t i = 0; i < rank; ++i) {
    if (shape[i] != other[i] && shape[i] != 1 && other[i] != 1) {
      return Unfit("the shapes {} and {} do not broadcast", ShapeText(first.shape),
                   ShapeText(second.shape));
    }
    shape[i] = std::max(shape[i], other[i]);
  }
  return shape;
}

// The instruction repeats a whole input, which broadcasts along leading axes. Any other broadcast
// is written out first.
Result<Value> Repeatable(const Node& node, const Value& input, const Dims& shape) {
  View view = View::Dense(WithRank(input.shape, shape.size()));
  bool leading = true;
  for (size_t i = 0; i < shape.size(); ++i) {
    leading = leading && view.shape[i] == 1;
    if (!leading && view.shape[i] == 1) view = view.Sliced(i, 0, shape[i], 0);
  }
  if (Elements(view.shape) == input.elements()) return input;
  return Gather(node.builder, Opcode::kReshape, input, view);
}

void SetScales(Binary& op, float first, float second, float output) {
  if (op.kind == Kind::kMultiply || op.kind == Kind::kPrelu) {
    op.first.scale = ScaleOf(first / output);
    op.scale = ScaleOf(first * second / output);
    return;
  }
  const bool squared = op.kind == Kind::kSquaredDifference;
  op.headroom = squared ? 7 : 20;
  const double common = 2.0 * std::max(first, second);
  op.first.scale = ScaleOf(first / common);
  op.second.scale = ScaleOf(second / common);
  const double unit = std::ldexp(common, -static_cast<int>(op.headroom));
  op.scale = ScaleOf((squared ? unit * unit : unit) / output);
}

using ResultTable = std::vector<int32_t>;

// What `op` stores, less the zero point, at [first byte][second byte].
ResultTable ResultsOf(const Binary& op) {
  ResultTable results;
  results.reserve(size_t{256} * 256);
  const Coding output = op.output.coding;
  for (int a = 0; a < 256; ++a) {
    for (int b = 0; b < 256; ++b) {
      const int32_t value = op.Combine(op.first.coding.Decode(a), op.second.coding.Decode(b));
      results.push_back(output.Decode(op.output.Encode(value)));
    }
  }
  return results;
}

// A bias with which `sum` gives exactly these results, if there is one. Each result allows an
// interval of biases, which is open on one side where the result is at a limit.
std::optional<int32_t> BiasFor(const WeightedSum& sum, const ResultTable& results) {
  const int32_t zero_point = sum.output.coding.zero_point;
  int64_t least = INT32_MIN;
  int64_t most = INT32_MAX;
  for (int a = 0; a < 256 && least <= most; ++a) {
    for (int b = 0; b < 256; ++b) {
      const int64_t products = int64_t{sum.first.coding.Decode(a)} * sum.first.weight +
                               int64_t{sum.second.coding.Decode(b)} * sum.second.weight;
      const int64_t result = results[a * 256 + b];
      const bool lowest = result + zero_point == sum.output.low;
      const bool highest = result + zero_point == sum.output.high;
      least = std::max(least, (lowest ? INT32_MIN : result << sum.shift) - products);
      most = std::min(most, (highest ? INT32_MAX : ((result + 1) << sum.shift) - 1) - products);
    }
  }
  return least <= most ? std::optional(static_cast<int32_t>(least)) : std::nullopt;
}

// The reference's addition rounds six times, yet often equals one rounding of a weighted sum.
// `first` and `second` are the inputs' real weights.
std::optional<WeightedSum> AsWeightedSum(const Binary& op, double first, double second) {
  const auto reach = [](Coding coding) {
    return std::max(coding.zero_point - coding.lowest(), coding.highest() - coding.zero_point);
  };
  const double largest =
      first * reach(op.first.coding) + std::abs(second) * reach(op.second.coding);
  if (!(largest < 0x1p20)) return std::nullopt;
  const int shift = 30 - std::ilogb(largest + 2);
  const ResultTable results = ResultsOf(op);
  const auto weight = [&](double real, int nudge) {
    return static_cast<int32_t>(std::lround(std::ldexp(real, shift)) + nudge);
  };
  for (const int i : {0, 1, -1, 2, -2}) {
    for (const int j : {0, 1, -1, 2, -2}) {
      WeightedSum sum{.count = op.count,
                      .first = {op.first.period, op.first.coding, weight(first, i)},
                      .second = {op.second.period, op.second.coding, weight(second, j)},
                      .shift = static_cast<uint32_t>(shift),
                      .output = op.output};
      if (const auto bias = BiasFor(sum, results)) {
        sum.bias = *bias;
        return sum;
      }
    }
  }
  return std::nullopt;
}

Status LowerBinary(const Node& node, Kind kind) {
  Value first = TRY(node.QuantizedInput(0));
  Value second = TRY(node.QuantizedInput(1));
  const Value output = TRY(node.QuantizedOutput(TRY(BroadcastShape(first, second))));
  TRY(RequireSameType(first, output));
  TRY(RequireSameType(second, output));
  first = TRY(Repeatable(node, first, output.shape));
  second = TRY(Repeatable(node, second, output.shape));
  Binary op{.kind = kind,
            .count = output.elements(),
            .first = {first.elements(), first.coding()},
            .second = {second.elements(), second.coding()},
            .output = TRY(node.Activated(output))};
  if (kind == Kind::kMaximum || kind == Kind::kMinimum) {
    // The reference compares the bytes as they are.
    op.first.coding.zero_point = op.second.coding.zero_point = op.output.coding.zero_point = 0;
  } else {
    SetScales(op, first.scale, second.scale, output.scale);
  }
  Instruction instruction{node.opcode, op, {first.address, second.address, {}, output.address}};
  if ((kind == Kind::kAdd || kind == Kind::kSubtract) && op.count >= kElementsWorthASearch) {
    const double sign = kind == Kind::kAdd ? 1 : -1;
    const auto sum =
        AsWeightedSum(op, double{first.scale} / output.scale, sign * second.scale / output.scale);
    if (sum) instruction.operation = *sum;
  }
  return node.builder.Emit(instruction);
}

template <Kind kKind>
Status LowerBinary(const Node& node) {
  return LowerBinary(node, kKind);
}

}  // namespace

std::span<const Lowering> BinaryLowerings() {
  static constexpr std::array kLowerings{
      Lowering{"ADD", Opcode::kAdd, LowerBinary<Kind::kAdd>},
      Lowering{"SUB", Opcode::kAdd, LowerBinary<Kind::kSubtract>},
      Lowering{"MUL", Opcode::kMultiply, LowerBinary<Kind::kMultiply>},
      Lowering{"SQUARED_DIFFERENCE", Opcode::kPower, LowerBinary<Kind::kSquaredDifference>},
      Lowering{"PRELU", Opcode::kPrelu, LowerBinary<Kind::kPrelu>},
      Lowering{"MAXIMUM", Opcode::kGreater, LowerBinary<Kind::kMaximum>},
      Lowering{"MINIMUM", Opcode::kGreater, LowerBinary<Kind::kMinimum>},
  };
  return kLowerings;
}

}  // namespace trinity::model
