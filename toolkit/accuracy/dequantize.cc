#include "toolkit/accuracy/dequantize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "toolkit/accuracy/exact_network.h"
#include "toolkit/accuracy/host_operators.h"
#include "toolkit/half_floats.h"

namespace trinity::toolkit {
namespace {

using model::Activation;
using model::ElementType;
using model::Graph;
using model::Node;
using model::Tensor;
using enum model::OperatorKind;

bool IsScaled(const Tensor& tensor) {
  using enum ElementType;
  if (tensor.scale_count() == 0 || tensor.oddity != nullptr) return false;
  if (tensor.type == kInt32 || tensor.type == kInt64) {
    return tensor.scale_count() > 1 || tensor.scale(0) > 0;
  }
  return tensor.type == kInt8 || tensor.type == kUint8 || tensor.type == kInt16;
}

Bytes DequantizedConstant(const Tensor& tensor) {
  const size_t count = model::Elements(tensor.shape);
  const auto axis = std::clamp<int64_t>(tensor.scale_axis + 1, 0, std::ssize(tensor.shape));
  // A list has its scales along its one axis, whichever the file names.
  const size_t run = model::Elements(std::span(tensor.shape).subspan(axis));
  Bytes reals(count * sizeof(float));
  model::WithNumberType(model::Form{{}, tensor.type}.number_type(), [&]<class T>(T) {
    for (size_t i = 0; i < count; ++i) {
      const size_t channel = i / run % tensor.scale_count();
      const double steps = static_cast<double>(Load<T>(tensor.data.subspan(i * sizeof(T)))) -
                           static_cast<double>(tensor.zero_point(channel));
      // The converter gives weights that are all zero an infinite scale.
      const float real = steps == 0 ? 0 : static_cast<float>(steps * tensor.scale(channel));
      std::ranges::copy(BytesOf(real), &reals[i * sizeof real]);
    }
  });
  return reals;
}

// The kernels take a bias in these steps, whether or not the file says so.
void StateScaleOfBias(Graph& graph, const Node& node) {
  const std::optional<FilterInputs> at = FilterInputsOf(node.kind);
  if (!at || node.inputs.size() <= at->bias || std::ranges::min(node.inputs) < 0) return;
  const Tensor& weights = graph.tensors[node.inputs[at->weights]];
  Tensor& bias = graph.tensors[node.inputs[at->bias]];
  if (bias.type == ElementType::kFloat32 || bias.scale_count() != 0) return;
  Bytes scales;
  for (size_t c = 0; c < weights.scale_count(); ++c) {
    const float scale = graph.tensors[node.inputs[at->data]].scale(0) * weights.scale(c);
    scales.insert(scales.end(), BytesOf(scale).begin(), BytesOf(scale).end());
  }
  bias.scales = graph.Keep(std::move(scales));
}

// Converters drop an activation whose work the output's range does. Floats need it back.
void RestoreActivation(const Graph& graph, Node& node) {
  const model::Form output = FormOf(graph.tensors[node.outputs[0]]);
  if (!output.is_quantized() || output.scale <= 0) return;
  const RealRange range = RangeOfForm(output);
  std::visit(
      [&](auto& options) {
        if constexpr (requires { options.activation; }) {
          if (options.activation != Activation::kNone || range.low != 0) return;
          options.activation =
              std::abs(range.high - 6) <= output.scale ? Activation::kRelu6 : Activation::kRelu;
        }
      },
      node.options);
}

bool StaysQuantized(const Graph& graph, const Node& node) {
  const auto is_scaled = [&](int32_t index) {
    return index >= 0 && IsScaled(graph.tensors[index]);
  };
  // CAST takes the stored numbers, whatever they stand for.
  return (node.kind == kLstm || node.kind == kSvdf || node.kind == kCast) &&
         (std::ranges::any_of(node.inputs, is_scaled) ||
          std::ranges::any_of(node.outputs, is_scaled));
}

// Gives the node copies of its tensors, which the rest of the graph does not share.
void AddBetweenConversions(Graph& graph, Node node) {
  std::vector<Node> after;
  for (auto* side : {&node.inputs, &node.intermediates, &node.outputs}) {
    for (int32_t& index : *side) {
      if (index < 0) continue;
      const Tensor tensor = graph.tensors[index];
      const bool is_own = tensor.is_constant() || tensor.source == Tensor::Source::kState ||
                          side == &node.intermediates;
      if (!is_own && !IsScaled(tensor)) continue;
      const int32_t shared = std::exchange(index, graph.Add(tensor));
      if (is_own) continue;
      graph.tensors[index].source = Tensor::Source::kNone;
      if (side == &node.inputs) {
        graph.nodes.push_back({.kind = kQuantize, .inputs = {shared}, .outputs = {index}});
      } else {
        after.push_back({.kind = kDequantize, .inputs = {index}, .outputs = {shared}});
      }
    }
  }
  graph.nodes.push_back(std::move(node));
  graph.nodes.insert(graph.nodes.end(), after.begin(), after.end());
}

void TurnIntoFloats(Graph& graph, Tensor& tensor) {
  const bool is_half = tensor.type == ElementType::kFloat16;
  if (!IsScaled(tensor) && !is_half && tensor.type != ElementType::kFloat32) return;
  if (tensor.is_constant()) {
    if (is_half && std::ssize(tensor.data) != 2 * model::Elements(tensor.shape)) return;
    if (is_half) {
      tensor.data = graph.Keep(WidenHalves(tensor.data));
    } else if (IsScaled(tensor)) {
      tensor.data = graph.Keep(DequantizedConstant(tensor));
    } else if (reinterpret_cast<uintptr_t>(tensor.data.data()) % alignof(float) != 0) {
      tensor.data = graph.Keep(Bytes(tensor.data.begin(), tensor.data.end()));
    }
  }
  tensor.type = ElementType::kFloat32;
  tensor.scales = tensor.zero_points = {};
}

}  // namespace

Graph Dequantized(Graph graph) {
  ForgetPlans(graph);
  const size_t shared_tensors = graph.tensors.size();
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (StaysQuantized(graph, node)) {
      AddBetweenConversions(graph, std::move(node));
      continue;
    }
    // From floats to floats, CAST passes its input on.
    if (node.kind == kQuantize || node.kind == kDequantize) node.kind = kCast;
    StateScaleOfBias(graph, node);
    if (!node.outputs.empty()) RestoreActivation(graph, node);
    graph.nodes.push_back(std::move(node));
  }
  for (size_t i = 0; i < shared_tensors; ++i) TurnIntoFloats(graph, graph.tensors[i]);
  return graph;
}

}  // namespace trinity::toolkit
