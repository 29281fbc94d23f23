// How an operator is defined. Its definition is one function, which reads the options, checks the
// operands, works out the shapes as TensorFlow Lite does, and says what instructions it takes.
// Constants are folded by running those same instructions.
#pragma once

#include "compiler/emitter.h"

namespace trinity::model {

// One node, as its definition sees it. The accessors check what they hand out.
struct Operator {
  const Graph& graph;
  const Node& node;

  // The struct that the definition takes. A node without options gets its defaults.
  template <class T>
  T options() const {
    const T* given = std::get_if<T>(&node.options);
    return given != nullptr ? *given : T{};
  }

  bool is_real() const { return node.arithmetic == Arithmetic::kReal; }
  bool Has(size_t input) const { return input < node.inputs.size() && node.inputs[input] >= 0; }
  bool IsConstant(size_t input) const {
    return Has(input) && graph.tensors[node.inputs[input]].is_constant();
  }

  // An input with all that the file says of it, such as the scales of weights.
  Result<const Tensor*> Operand(size_t input) const;
  Result<const Tensor*> Constant(size_t input) const;
  Result<Form> Input(size_t input) const;
  Result<Form> QuantizedInput(size_t input) const;
  // An input whose elements go to the output as they are, so the two must have one type.
  Result<Form> MovedInput(size_t input = 0) const;
  // An input that the file marks as a variable; see Emitter::ReadState.
  Result<Form> State(size_t input) const;
  // A short constant list of integers, such as a shape.
  Result<Dims> Integers(size_t input) const;
  Result<int64_t> Integer(size_t input) const;

  // An output's type and quantization. It has no shape, since the definition works that out.
  Result<Form> Output(size_t output = 0) const;
  // Its type alone, for an output that may have a scale for each channel.
  Result<ElementType> OutputType(size_t output = 0) const;
  // As Output, for one that must have the type of `input`, and a scale if that has one.
  Result<Form> OutputLike(const Form& input, size_t output = 0) const;
};

template <class T>
bool Holds(const Options& options) {
  return std::holds_alternative<T>(options);
}

struct Definition {
  OperatorKind kind;
  std::string_view name;
  Result<Plan> (*plan)(const Operator& op);
  size_t most_inputs = 1;
  // A node with another struct of options is refused, since `plan` would not heed it.
  bool (*takes)(const Options& options) = Holds<NoOptions>;
};

// Runs the node's definition, and checks the shapes that it gives.
Result<Plan> PlanNode(const Graph& graph, const Node& node);

// These make the plans that many operators share. The output is input 0 as it is:
Plan Reshaped(Dims shape);
// The output is these elements of input 0:
Plan Rearranged(Opcode opcode, View view, Dims shape);
// The output is what one instruction makes of input 0:
Plan OneInstruction(Plan::Kind kind, Opcode opcode, const Operation& operation, Dims shape,
                    Bytes weights = {});

// Counts a negative axis from the end.
Result<size_t> AxisOf(int64_t axis, int64_t rank);

Status RequireRank(const Form& form, int64_t rank);
Status RequireSameType(const Form& first, const Form& second);
Status RequireQuantized(const Form& form, std::string_view role);
// Results are divided by their scale, so this one also refuses a scale of 0.
Status RequireQuantizedOutput(const Form& output);
// For an operator that gives its results in fixed steps, whatever the file says.
Status RequireCoding(const Form& output, float scale, int32_t zero_point);
// "it has no form for int16".
Failure LacksType(const Form& form);

// For numbers that CheckShape has passed, or that CheckOperation will refuse.
constexpr uint32_t Narrow(int64_t number) {
  return static_cast<uint32_t>(std::clamp<int64_t>(number, 0, UINT32_MAX));
}

}  // namespace trinity::model
