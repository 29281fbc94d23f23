#include "toolkit/accuracy/layers.h"

#include <algorithm>
#include <array>
#include <map>

#include "compiler/operators/quantization.h"

namespace trinity::toolkit {
namespace {

using enum model::OperatorKind;

// These make new numbers, which are rounded again.
bool Averages(model::OperatorKind kind) {
  return kind == kAveragePool2d || kind == kResizeBilinear || kind == kMean;
}

bool OnlyMoves(model::OperatorKind kind) {
  constexpr std::array kKinds{
      kBatchToSpace, kBroadcastTo,   kConcatenation, kDepthToSpace, kEmbeddingLookup, kExpandDims,
      kGather,       kGatherNd,      kMaximum,       kMaxPool2d,    kMinimum,         kMirrorPad,
      kPack,         kPad,           kPadV2,         kQuantize,     kReduceMax,       kReduceMin,
      kReshape,      kResizeNearest, kReverse,       kSelect,       kSelectV2,        kSlice,
      kSpaceToBatch, kSpaceToDepth,  kSplit,         kSplitV,       kSqueeze,         kStridedSlice,
      kTile,         kTopK,          kTranspose,     kUnpack};
  return std::ranges::find(kKinds, kind) != kKinds.end();
}

RealRange LimitsOfNode(const model::Node& node) {
  if (node.kind == kRelu6) return {0, 6};
  if (node.kind == kSoftmax || node.kind == kLogistic || node.kind == kRelu0To1) return {0, 1};
  if (node.kind == kTanh || node.kind == kReluMinus1To1) return {-1, 1};
  const auto activation = std::visit(
      [](const auto& options) {
        if constexpr (requires { options.activation; }) {
          return options.activation;
        } else {
          return model::Activation::kNone;
        }
      },
      node.options);
  const model::Limits limits = model::FusedActivation(activation).value_or(model::Limits());
  return {limits.low, limits.high};
}

bool HasFixedRange(model::OperatorKind kind) {
  return kind == kSoftmax || kind == kLogSoftmax || kind == kLogistic || kind == kTanh ||
         kind == kL2Normalization || kind == kLstm;
}

JudgedLayer LayerOfTensor(const model::Graph& graph, int32_t tensor, std::string operator_name,
                          std::optional<uint32_t> op_index) {
  std::string name(graph.tensors[tensor].name);
  if (name.empty()) name = fmt::format("{}_{}", operator_name, op_index.value_or(tensor));
  JudgedLayer layer{tensor, name, std::move(operator_name), op_index,
                    FormOf(graph.tensors[tensor])};
  if (layer.form.is_quantized() && layer.form.scale > 0) layer.rounds = {tensor};
  return layer;
}

}  // namespace

bool KeepsRange(const model::Graph& graph, const model::Node& node, int32_t input) {
  if (input < 0 || (!OnlyMoves(node.kind) && !Averages(node.kind))) return false;
  const model::Form from = FormOf(graph.tensors[input]);
  const model::Form to = FormOf(graph.tensors[node.outputs[0]]);
  return from.is_quantized() && to.is_quantized() && from.scale == to.scale &&
         RangeOfForm(from).low == RangeOfForm(to).low;
}

std::vector<JudgedLayer> LayersOf(const model::Graph& graph) {
  std::vector<JudgedLayer> layers;
  // For a tensor, the layer whose scale it carries, if that is just one.
  std::map<int32_t, size_t> heads;
  for (const int32_t input : graph.inputs) {
    heads[input] = layers.size();
    layers.push_back(LayerOfTensor(graph, input, "INPUT", std::nullopt));
    layers.back().is_entry = !layers.back().rounds.empty();
  }
  for (const model::Node& node : graph.nodes) {
    if (!node.layer || node.outputs.empty()) continue;
    std::vector<int32_t> sources;
    for (const int32_t input : node.inputs) {
      if (input < 0 || graph.tensors[input].is_constant()) continue;
      if (IsReal(FormOf(graph.tensors[input]))) sources.push_back(input);
    }
    const auto keeps = [&](int32_t input) { return KeepsRange(graph, node, input); };
    const bool follows = !sources.empty() && std::ranges::all_of(sources, keeps);
    const auto head = follows && sources.size() == 1 ? heads.find(sources[0]) : heads.end();
    if ((node.kind == kSoftmax || node.kind == kArgMax) && !sources.empty() &&
        heads.contains(sources[0])) {
      layers[heads[sources[0]]].holds_scores = true;
    }
    const model::Layer& source_layer = graph.layers[*node.layer];
    for (const int32_t output : node.outputs) {
      // A reader may put tensors of its own inside an operator.
      if (std::ranges::count(source_layer.outputs, output) == 0) continue;
      JudgedLayer layer = LayerOfTensor(graph, output, source_layer.operator_name, node.layer);
      layer.limits = LimitsOfNode(node);
      layer.has_fixed_range = HasFixedRange(node.kind);
      layer.is_entry = node.kind == kQuantize && !follows && sources.size() == 1 &&
                       std::ranges::count(graph.inputs, sources[0]) != 0 &&
                       FormOf(graph.tensors[sources[0]]).is_float();
      if (head != heads.end()) {
        heads[output] = head->second;
        layer.limits = layers[head->second].limits;
        if (Averages(node.kind)) layers[head->second].rounds.push_back(output);
      }
      if (head != heads.end() || (follows && !Averages(node.kind))) {
        layer.rounds.clear();
      } else {
        heads[output] = layers.size();
      }
      layers.push_back(std::move(layer));
    }
  }
  for (const int32_t output : graph.outputs) {
    if (!heads.contains(output)) continue;
    JudgedLayer& layer = layers[heads[output]];
    layer.holds_scores |=
        !layer.form.shape.empty() && layer.form.shape.back() == layer.form.elements();
  }
  return layers;
}

Rounding RoundingOf(const model::Form& form) {
  const auto [low, high] = RangeOfForm(form);
  const auto steps = [&](double real) { return static_cast<float>(std::round(real / form.scale)); };
  return {form.scale, {steps(low), steps(high)}};
}

model::Form WideFormOf(const model::Form& form) {
  const auto [low, high] = RangeOfForm(form);
  // The extra step gives SOFTMAX, LOGISTIC and TANH the scale that their kernels have.
  const auto scale = static_cast<float>(std::max(-low, high + form.scale) / 32768);
  return {form.shape, model::ElementType::kInt16, scale, 0, true};
}

}  // namespace trinity::toolkit
