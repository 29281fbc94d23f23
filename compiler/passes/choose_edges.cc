#include "compiler/passes/choose_inputs.h"
#include "compiler/passes/passes.h"
#include "compiler/tensor_names.h"
#include "compiler/wording.h"

namespace trinity::model {
namespace {

// "?x?x3".
std::string OpenShapeText(const Tensor& tensor) {
  std::string text;
  for (size_t i = 0; i < tensor.shape.size(); ++i) {
    text += i > 0 ? "x" : "";
    text += (tensor.free_axes >> i & 1) != 0 ? "?" : std::to_string(tensor.shape[i]);
  }
  return text.empty() ? "scalar" : text;
}

// The file holds a size for each open axis too, but where that is 1 it is only a placeholder.
Status TakeStoredShapes(const Graph& graph, std::vector<Diagnostic>& warnings) {
  for (size_t i = 0; i < std::min<size_t>(graph.inputs.size(), MAX_TENSORS); ++i) {
    const Tensor& input = graph.tensors[graph.inputs[i]];
    // An open batch is the converter's default, and one item is what nearly everyone means. The
    // only axis of a list is no batch.
    const uint32_t open = input.shape.size() > 1 ? input.free_axes & ~1U : input.free_axes;
    if (open == 0) continue;
    const std::string fact = fmt::format("input {} has the open shape {}", i, OpenShapeText(input));
    for (size_t axis = 0; axis < std::min(input.shape.size(), kMaxRank); ++axis) {
      if ((open >> axis & 1) != 0 && input.shape[axis] <= 1) return Fail(EINVAL, "{}", fact);
    }
    warnings.push_back({fmt::format("{}, and is taken as {}", fact, ShapeText(input.shape)),
                        Remedy{"give another size", Setting::kInputShapes}});
  }
  return {};
}

Status SetInputShapes(Graph& graph, const std::vector<Dims>& shapes,
                      std::vector<Diagnostic>& warnings) {
  if (shapes.size() != graph.inputs.size()) {
    return Fail(EINVAL, "the model has {} input(s), not {}", graph.inputs.size(), shapes.size());
  }
  for (size_t i = 0; i < shapes.size(); ++i) {
    Tensor& input = graph.tensors[graph.inputs[i]];
    const std::string given = fmt::format("the shape {}", ShapeText(shapes[i]));
    if (shapes[i].size() != input.shape.size()) {
      return Fail(EINVAL, "{} has {} axes, but input {} is {}", given, shapes[i].size(), i,
                  OpenShapeText(input));
    }
    if (const Status fits = CheckShape(shapes[i], input.type); !fits) {
      return Fail(EINVAL, "input {}: {}", i, fits.error().reason);
    }
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      if ((input.free_axes >> axis & 1) != 0 || shapes[i][axis] == input.shape[axis]) continue;
      warnings.push_back({fmt::format(
          "{} changes a fixed size of input {}, which is {}; sizes inside the model may not follow",
          given, i, OpenShapeText(input))});
      break;
    }
    input.shape = shapes[i];
  }
  return {};
}

Status SetOutputs(Graph& graph, const std::vector<std::string>& outputs) {
  const TensorNames names(graph);
  graph.outputs.clear();
  for (const std::string& name : outputs) graph.outputs.push_back(TRY(names.Find(name)));
  return {};
}

}  // namespace

CompileResult<void> ChooseEdges(Graph& graph, const CompileOptions& options,
                                std::vector<Diagnostic>& warnings) {
  if (graph.signature.empty() && graph.signatures.size() > 1) {
    warnings.push_back({fmt::format("the model has the signatures {}, and its first graph is taken",
                                    ShortList(graph.signatures)),
                        Remedy{"choose one", Setting::kSignature}});
  }
  const std::vector<int32_t> own_inputs = graph.inputs;
  if (!options.inputs.empty()) TRY(SetInputs(graph, options.inputs));
  if (options.input_shapes.empty()) {
    if (const Status taken = TakeStoredShapes(graph, warnings); !taken) {
      return FailWith(taken.error(), {"give its size", Setting::kInputShapes});
    }
  } else if (const Status set = SetInputShapes(graph, options.input_shapes, warnings); !set) {
    return FailWith(set.error(), {"give a shape once for each input", Setting::kInputShapes});
  }
  for (const int32_t input : graph.inputs) graph.tensors[input].source = Tensor::Source::kInput;
  if (!options.outputs.empty()) {
    if (const Status set = SetOutputs(graph, options.outputs); !set) {
      return FailWith(set.error(), {"give a tensor's name or number", Setting::kOutputs});
    }
  }
  if (!options.inputs.empty()) TRY(CheckInputsSuffice(graph, own_inputs));
  return {};
}

}  // namespace trinity::model
