#include "compiler/operator.h"

#include <cmath>
#include <map>

#include "compiler/operators/definitions.h"
#include "compiler/operators/real.h"

namespace trinity::model {
namespace {

constexpr int64_t kMaxIntegers = 16384;

const Definition* FindDefinition(OperatorKind kind) {
  static const auto by_kind = [] {
    std::map<OperatorKind, const Definition*> all;
    for (const auto group : kDefinitionGroups) {
      for (const Definition& definition : group()) all.emplace(definition.kind, &definition);
    }
    return all;
  }();
  const auto found = by_kind.find(kind);
  return found != by_kind.end() ? found->second : nullptr;
}

Result<const Tensor*> TensorOf(const Operator& op, size_t input) {
  if (!op.Has(input)) return Unfit("input {} is missing", input);
  const Tensor& tensor = op.graph.tensors[op.node.inputs[input]];
  if (tensor.oddity != nullptr) return Unfit("input {} is {}", input, tensor.oddity);
  if (tensor.source == Tensor::Source::kNone) {
    return Unfit("input {} is tensor {}, which nothing has computed", input, tensor.number);
  }
  TRY(CheckShape(tensor.shape, tensor.type));
  return &tensor;
}

}  // namespace

Result<const Tensor*> Operator::Operand(size_t input) const {
  const Tensor* tensor = TRY(TensorOf(*this, input));
  if (tensor->source == Tensor::Source::kState) {
    return Unfit("input {} is a variable, kept between runs", input);
  }
  return tensor;
}

Result<const Tensor*> Operator::Constant(size_t input) const {
  const Tensor* tensor = TRY(Operand(input));
  if (tensor->is_constant()) return tensor;
  return Unfit("input {} is computed in the run, but must be constant", input);
}

Result<Form> Operator::Input(size_t input) const {
  return TRY(Operand(input))->Describe("an input");
}

Result<Form> Operator::QuantizedInput(size_t input) const {
  Form form = TRY(Input(input));
  TRY(RequireQuantized(form, "an input"));
  return form;
}

Result<Form> Operator::MovedInput(size_t input) const {
  Form form = TRY(Input(input));
  TRY(RequireSameType(form, TRY(Output())));
  return form;
}

Result<Form> Operator::State(size_t input) const {
  const Tensor* tensor = TRY(TensorOf(*this, input));
  if (tensor->source != Tensor::Source::kState) return Unfit("input {} is no variable", input);
  return tensor->Describe("a variable");
}

Result<Dims> Operator::Integers(size_t input) const {
  using enum ElementType;
  const Tensor& tensor = *TRY(Constant(input));
  const int64_t count = Elements(tensor.shape);
  if ((tensor.type != kInt16 && tensor.type != kInt32 && tensor.type != kInt64) ||
      count > kMaxIntegers) {
    return Unfit("input {} is not a short list of integers", input);
  }
  Dims numbers(count);
  for (size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = std::clamp<int64_t>(tensor.integer(i), INT32_MIN, INT32_MAX);
  }
  return numbers;
}

Result<int64_t> Operator::Integer(size_t input) const {
  const Dims numbers = TRY(Integers(input));
  if (numbers.size() != 1) return Unfit("input {} has {} numbers, not one", input, numbers.size());
  return numbers[0];
}

Result<Form> Operator::Output(size_t output) const {
  if (output >= node.outputs.size()) return Unfit("output {} is missing", output);
  return TRY(graph.tensors[node.outputs[output]].Describe("an output")).WithShape({});
}

Result<ElementType> Operator::OutputType(size_t output) const {
  if (output >= node.outputs.size()) return Unfit("output {} is missing", output);
  Tensor tensor = graph.tensors[node.outputs[output]];
  if (tensor.scale_count() > 1) tensor.scales = tensor.zero_points = {};
  return TRY(tensor.Describe("an output")).type;
}

Result<Form> Operator::OutputLike(const Form& input, size_t output) const {
  Form form = TRY(Output(output));
  TRY(RequireSameType(input, form));
  if (input.is_quantized()) TRY(RequireQuantizedOutput(form));
  return form;
}

std::string_view NameOf(OperatorKind kind) {
  const Definition* definition = FindDefinition(kind);
  return definition != nullptr ? definition->name : "unknown";
}

Result<Plan> PlanNode(const Graph& graph, const Node& node) {
  const Definition* definition = FindDefinition(node.kind);
  if (definition == nullptr) {
    return Fail(kNotKnown, "{}", Operator{graph, node}.options<UnknownOptions>().reason);
  }
  if (!Holds<NoOptions>(node.options) && !definition->takes(node.options)) {
    return Fail(kNotKnown, "it has the options of another operator");
  }
  const Operator op{graph, node};
  for (size_t i = definition->most_inputs; i < node.inputs.size(); ++i) {
    if (op.Has(i)) return Fail(kNotKnown, "it has more than {} inputs", definition->most_inputs);
  }
  std::optional<Plan> real;
  if (op.is_real()) real = TRY(PlanOnRealNumbers(op));
  Plan plan = real ? *std::move(real) : TRY(definition->plan(op));
  if (plan.shapes.size() != node.outputs.size()) {
    return Unfit("it has {} outputs, not {}", node.outputs.size(), plan.shapes.size());
  }
  for (size_t i = 0; i < plan.shapes.size(); ++i) {
    TRY(CheckShape(plan.shapes[i], TRY(op.OutputType(i))));
  }
  return plan;
}

Plan Reshaped(Dims shape) {
  return {{std::move(shape)},
          [](Emitter& out) { return out.Define(out.Input(0)); },
          Plan::Kind::kReshape};
}

Plan Rearranged(Opcode opcode, View view, Dims shape) {
  return {{std::move(shape)}, [opcode, view = std::move(view)](Emitter& out) -> Status {
            return out.Define(TRY(out.Gather(opcode, out.Input(0), view)));
          }};
}

Plan OneInstruction(Plan::Kind kind, Opcode opcode, const Operation& operation, Dims shape,
                    Bytes weights) {
  return {
      {std::move(shape)},
      [opcode, operation, weights = std::move(weights)](Emitter& out) {
        return out.Emit(
            opcode, operation,
            {.input = out.Input(0), .weights = out.NewConstant(weights), .output = out.Output()});
      },
      kind};
}

Result<size_t> AxisOf(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) return Unfit("there is no axis {} in rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Status RequireRank(const Form& form, int64_t rank) {
  if (form.rank() == rank) return {};
  return Unfit("an input of shape {} does not have rank {}", ShapeText(form.shape), rank);
}

Status RequireSameType(const Form& first, const Form& second) {
  if (first.type == second.type) return {};
  return Unfit("it mixes {} and {}", NameOf(first.type), NameOf(second.type));
}

Status RequireQuantized(const Form& form, std::string_view role) {
  if (form.is_quantized()) return {};
  if (form.has_8_bits() || form.type == ElementType::kInt16) {
    return Fail(kNotQuantized, "{} has no scale", role);
  }
  return Fail(form.is_float() ? kNotQuantized : ENOTSUP, "{} is {}, not int8, uint8 or int16", role,
              NameOf(form.type));
}

Status RequireQuantizedOutput(const Form& output) {
  TRY(RequireQuantized(output, "the output"));
  return output.scale > 0 ? Status() : Unfit("the output has the scale 0");
}

Status RequireCoding(const Form& output, float scale, int32_t zero_point) {
  if (output.zero_point == zero_point && std::abs(output.scale - scale) <= scale / 1000) return {};
  return Unfit("its output has the scale {} and the zero point {}, not {} and {}", output.scale,
               output.zero_point, scale, zero_point);
}

Failure LacksType(const Form& form) {
  const bool lacks_scale =
      (form.has_8_bits() || form.type == ElementType::kInt16) && !form.has_scale;
  return Unfit("it has no form for {}{}", NameOf(form.type), lacks_scale ? " without a scale" : "");
}

}  // namespace trinity::model
