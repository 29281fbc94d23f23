#include "compiler/operators/weighted_sum.h"

#include <cmath>
#include <vector>

namespace trinity::model {
namespace {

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

}  // namespace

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

}  // namespace trinity::model
