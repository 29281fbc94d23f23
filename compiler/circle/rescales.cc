#include "compiler/circle/rescales.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace trinity::model::circle {
namespace {

using enum OperatorKind;

// Far more than a program has room for. It bounds what a file of shared lists can make us build.
constexpr size_t kMaxStatedNodes = size_t{1} << 18;

// The input whose numbers go to the outputs as they are, for an operator that has just one.
std::optional<size_t> MovedInput(OperatorKind kind) {
  switch (kind) {
    case kBatchToSpace:
    case kBroadcastTo:
    case kDepthToSpace:
    case kExpandDims:
    case kGather:
    case kGatherNd:
    case kMirrorPad:
    case kPad:
    case kReduceMax:
    case kReduceMin:
    case kReshape:
    case kResizeNearest:
    case kReverse:
    case kSlice:
    case kSpaceToBatch:
    case kSpaceToDepth:
    case kSplitV:
    case kSqueeze:
    case kStridedSlice:
    case kTile:
    case kTopK:
    case kTranspose:
    case kUnpack:
      return 0;
    case kEmbeddingLookup:
    case kFill:
    case kSplit:
      return 1;
    default:
      return std::nullopt;
  }
}

class Restater {
 public:
  explicit Restater(Graph& graph) : graph_(graph) {}

  Status Run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      node.arithmetic = Arithmetic::kReal;
      if (auto* options = std::get_if<ArithmeticOptions>(&node.options)) {
        options->shifts_powers_of_two = false;
      }
      Restate(std::move(node));
      if (graph_.nodes.size() > kMaxStatedNodes) {
        return Unfit("the model has more than {} operators and rescales; split it",
                     kMaxStatedNodes);
      }
    }
    return {};
  }

 private:
  void Restate(Node node) {
    if (node.inputs.empty() || node.outputs.empty()) return Keep(std::move(node));
    switch (node.kind) {
      case kConcatenation:
      case kPack:
        // These two rescale parts of 8 bits themselves, as ONE's kernels do.
        if (graph_.tensors[node.outputs[0]].type != ElementType::kInt16) break;
        return RescaleInputs(std::move(node));
      case kOneHot:
      case kPadV2:
      case kSelect:
      case kSelectV2:
        return RescaleInputs(std::move(node));
      case kMaxPool2d:
        // Rescaling the output is less work, but an activation's limits must be in its steps.
        if (HasActivation(node)) return RescaleInputs(std::move(node));
        return RescaleOutputs(std::move(node), 0);
      case kAddN:
      case kCast:
      case kCumsum:
      case kL2Normalization:
      case kLogSoftmax:
      case kReduceProd:
        // The chip has none of these.
        return ComputeInFloats(std::move(node));
      default:
        break;
    }
    const std::optional<size_t> input = MovedInput(node.kind);
    if (!input || *input >= node.inputs.size()) return Keep(std::move(node));
    // A PAD may have a filler too.
    if (node.kind == kPad && node.inputs.size() > 2) return RescaleInputs(std::move(node));
    RescaleOutputs(std::move(node), *input);
  }

  static bool HasActivation(const Node& node) {
    const auto* options = std::get_if<PoolOptions>(&node.options);
    return options != nullptr && options->activation != Activation::kNone;
  }

  std::optional<Form> QuantizedForm(int32_t tensor) const {
    if (tensor < 0) return std::nullopt;
    Result<Form> form = graph_.tensors[tensor].Describe("");
    if (!form || !form->is_quantized()) return std::nullopt;
    return *std::move(form);
  }

  bool DifferInScale(int32_t first, int32_t second) const {
    const std::optional<Form> a = QuantizedForm(first);
    const std::optional<Form> b = QuantizedForm(second);
    return a && b && !a->CodedLike(*b);
  }

  // A new tensor that stands for `original`, in the type and the scale of `coding`.
  int32_t AddTwin(int32_t original, const Tensor& coding) {
    const Tensor& tensor = graph_.tensors[original];
    return graph_.Add({.number = tensor.number,
                       .name = tensor.name,
                       .type = coding.type,
                       .shape = tensor.shape,
                       .scales = coding.scales,
                       .zero_points = coding.zero_points});
  }

  static Node Conversion(const Node& beside, OperatorKind kind, int32_t from, int32_t to) {
    return {.kind = kind,
            .inputs = {from},
            .outputs = {to},
            .layer = beside.layer,
            .runs_once = beside.runs_once,
            .arithmetic = Arithmetic::kReal};
  }

  void Keep(Node node) { graph_.nodes.push_back(std::move(node)); }

  void RescaleInputs(Node node) {
    for (int32_t& input : node.inputs) {
      if (!DifferInScale(input, node.outputs[0]) || graph_.nodes.size() > kMaxStatedNodes) continue;
      const int32_t rescaled = AddTwin(input, graph_.tensors[node.outputs[0]]);
      Keep(Conversion(node, kQuantize, std::exchange(input, rescaled), rescaled));
    }
    Keep(std::move(node));
  }

  void RescaleOutputs(Node node, size_t input) {
    const size_t place = graph_.nodes.size();
    for (int32_t& output : node.outputs) {
      if (!DifferInScale(node.inputs[input], output) || graph_.nodes.size() > kMaxStatedNodes) {
        continue;
      }
      const int32_t moved = AddTwin(output, graph_.tensors[node.inputs[input]]);
      Keep(Conversion(node, kQuantize, moved, std::exchange(output, moved)));
    }
    graph_.nodes.insert(graph_.nodes.begin() + static_cast<ptrdiff_t>(place), std::move(node));
  }

  void ComputeInFloats(Node node) {
    const Tensor floats{.type = ElementType::kFloat32};
    for (int32_t& input : node.inputs) {
      if (!QuantizedForm(input) || graph_.nodes.size() > kMaxStatedNodes) continue;
      const int32_t real = AddTwin(input, floats);
      Keep(Conversion(node, kDequantize, std::exchange(input, real), real));
    }
    if (!QuantizedForm(node.outputs[0])) return Keep(std::move(node));
    const int32_t real = AddTwin(node.outputs[0], floats);
    Node last = Conversion(node, kQuantize, real, std::exchange(node.outputs[0], real));
    Keep(std::move(node));
    Keep(std::move(last));
  }

  Graph& graph_;
};

}  // namespace

Status StateRescales(Graph& graph) { return Restater(graph).Run(); }

}  // namespace trinity::model::circle
