// Operators that divide numbers by their own spread, and then apply a factor for each channel.
#include <vector>

#include "compiler/operators/definitions.h"
#include "compiler/operators/real.h"

namespace trinity::model {
namespace {

// Appends a gamma or a beta, which has a value for each channel or one for all.
Status AppendFactors(const Operator& op, size_t input, int64_t channels,
                     std::vector<float>& factors) {
  const std::vector<float> values = TRY(RealValues(op, input));
  if (values.size() == 1) {
    factors.insert(factors.end(), channels, values[0]);
  } else if (std::ssize(values) == channels) {
    factors.insert(factors.end(), values.begin(), values.end());
  } else {
    return Unfit("input {} has {} values for {} channels", input, values.size(), channels);
  }
  return {};
}

// `sizes` are the batch, the pixels and the channels. With `channels_first`, the input has the last
// two the other way round.
Result<Plan> Standardized(const Operator& op, Standardize::Kind kind, const Form& input,
                          const Dims& sizes, bool channels_first) {
  constexpr int64_t kMostChannels = 1 << 20;
  const auto options = op.options<NormOptions>();
  const Form output = TRY(op.OutputLike(input));
  if (sizes[2] > kMostChannels) return Unfit("it has more than {} channels", kMostChannels);
  const bool is_instance = kind == Standardize::Kind::kInstance;
  std::vector<float> factors;
  TRY(AppendFactors(op, 1, sizes[2], factors));
  if (is_instance) TRY(AppendFactors(op, 2, sizes[2], factors));
  factors.resize(2 * sizes[2]);
  const Standardize operation{kind,
                              Narrow(sizes[0]),
                              Narrow(sizes[1]),
                              Narrow(sizes[2]),
                              options.epsilon,
                              RealCodingOf(input),
                              RealEncodingOf(output, TRY(FusedActivation(options.activation)))};
  auto emit = [=](Emitter& out) -> Status {
    const auto transposed = [&](const Value& value, const Dims& shape) -> Result<Value> {
      if (!channels_first) return value;
      return out.Gather(Opcode::kTranspose, value, View::Dense(shape).Permuted({0, 2, 1}));
    };
    const Value pixels = TRY(transposed(out.Input(0), input.shape));
    const Value result = TRY(out.NewValue(output.WithShape(sizes)));
    TRY(out.Emit(is_instance ? Opcode::kInstanceNorm : Opcode::kRmsNorm, operation,
                 {.input = pixels,
                  .weights = out.NewConstant(std::as_bytes(std::span(factors))),
                  .output = result}));
    return out.Define(TRY(transposed(result, sizes)));
  };
  return Plan{{input.shape}, std::move(emit)};
}

// At rank 3 the axes are the batch, the channel and the length.
Result<Plan> PlanInstanceNorm(const Operator& op) {
  constexpr auto kKind = Standardize::Kind::kInstance;
  const Form input = TRY(op.QuantizedInput(0));
  const Dims& shape = input.shape;
  if (input.rank() == 3) {
    return Standardized(op, kKind, input, {shape[0], shape[2], shape[1]}, true);
  }
  TRY(RequireRank(input, 4));
  return Standardized(op, kKind, input, {shape[0], shape[1] * shape[2], shape[3]}, false);
}

Result<Plan> PlanRmsNorm(const Operator& op) {
  const Form input = TRY(op.QuantizedInput(0));
  if (input.rank() == 0) return Unfit("its input is a scalar");
  const int64_t pixels = Elements(std::span(input.shape).first(input.rank() - 1));
  return Standardized(op, Standardize::Kind::kRootMeanSquare, input,
                      {1, pixels, input.shape.back()}, false);
}

}  // namespace

Definitions StandardizationDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kInstanceNorm, "INSTANCE_NORM", PlanInstanceNorm, 3, Holds<NormOptions>},
      Definition{kRmsNorm, "RMS_NORM", PlanRmsNorm, 2, Holds<NormOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
