#include "toolkit/accuracy/widening.h"

#include <algorithm>
#include <map>
#include <utility>

#include "emul/sim/timing/timing.h"
#include "toolkit/accuracy/exact_network.h"
#include "toolkit/accuracy/host_operators.h"
#include "toolkit/accuracy/layers.h"

namespace trinity::toolkit {
namespace {

using model::ElementType;

// Makes a graph that serves only to be timed: its new constants are zeros.
class Widener {
 public:
  explicit Widener(model::Graph graph) : graph_(std::move(graph)) { ForgetPlans(graph_); }

  model::Graph Widen(const LayerSet& layers) && {
    for (model::Node& node : std::exchange(graph_.nodes, {})) {
      if (node.layer && layers.contains(*node.layer)) {
        AddWide(std::move(node));
      } else {
        graph_.nodes.push_back(std::move(node));
      }
    }
    return std::move(graph_);
  }

 private:
  bool IsNarrow(int32_t index) const {
    return index >= 0 && graph_.tensors[index].scale_count() != 0 &&
           model::SizeOf(graph_.tensors[index].type) == 1;
  }

  int32_t AddLike(int32_t index, ElementType type, float scale) {
    model::Tensor tensor = graph_.tensors[index];
    tensor.type = type;
    tensor.scales = graph_.Keep(Bytes(BytesOf(scale).begin(), BytesOf(scale).end()));
    tensor.zero_points = {};
    if (tensor.is_constant()) {
      tensor.data = graph_.Keep(Bytes(model::Elements(tensor.shape) * model::SizeOf(type)));
    } else {
      tensor.source = model::Tensor::Source::kNone;
    }
    return graph_.Add(std::move(tensor));
  }

  int32_t AddWideTwin(int32_t index) {
    const model::Form form = FormOf(graph_.tensors[index]);
    const float scale = form.scale > 0 ? WideFormOf(form).scale : graph_.tensors[index].scale(0);
    return twins_[index] = AddLike(index, ElementType::kInt16, scale);
  }

  void AddConversion(const model::Node& beside, int32_t from, int32_t to) {
    graph_.nodes.push_back({.kind = model::OperatorKind::kQuantize,
                            .inputs = {from},
                            .outputs = {to},
                            .layer = beside.layer,
                            .arithmetic = beside.arithmetic});
  }

  void AddWide(model::Node node) {
    const std::optional<FilterInputs> filter = FilterInputsOf(node.kind);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      int32_t& input = node.inputs[i];
      const bool is_constant = input >= 0 && graph_.tensors[input].is_constant();
      if (filter && i == filter->weights && is_constant) {
        // ONE gives such a layer weights of 16 bits too, and TensorFlow's converter does not.
        const bool is_one = node.arithmetic == model::Arithmetic::kReal;
        input = AddLike(input, is_one ? ElementType::kInt16 : ElementType::kInt8, 1.0F / 32768);
      } else if (filter && i == filter->bias && is_constant) {
        input = AddLike(input, ElementType::kInt64, 1);
      } else if (IsNarrow(input)) {
        if (!twins_.contains(input)) {
          const int32_t twin = AddWideTwin(input);
          if (!is_constant) AddConversion(node, input, twin);
        }
        input = twins_[input];
      }
    }
    std::visit(
        [](auto& options) {
          if constexpr (requires { options.bias_type; }) options.bias_type.reset();
        },
        node.options);
    const std::vector<int32_t> narrow = node.outputs;
    for (int32_t& output : node.outputs) {
      if (IsNarrow(output)) output = AddWideTwin(output);
    }
    graph_.nodes.push_back(node);
    // The compiler drops the conversions that nothing reads.
    for (size_t i = 0; i < narrow.size(); ++i) {
      if (narrow[i] != node.outputs[i]) AddConversion(node, node.outputs[i], narrow[i]);
    }
  }

  model::Graph graph_;
  std::map<int32_t, int32_t> twins_;  // of 16 bits
};

}  // namespace

void AddLayersAround(const model::Graph& graph, int32_t tensor, LayerSet& layers) {
  std::set<int32_t> carriers{tensor};
  for (const model::Node& node : graph.nodes) {
    if (!node.layer) continue;
    if (std::ranges::count(node.outputs, tensor) != 0) layers.insert(*node.layer);
    for (const int32_t input : node.inputs) {
      if (!carriers.contains(input)) continue;
      layers.insert(*node.layer);
      if (KeepsRange(graph, node, input)) carriers.insert(node.outputs.begin(), node.outputs.end());
    }
  }
}

std::vector<bool> WideTensors(const model::Graph& graph, const LayerSet& layers) {
  std::vector<bool> wide(graph.tensors.size());
  for (const model::Node& node : graph.nodes) {
    const bool is_wide = node.layer && layers.contains(*node.layer);
    for (const int32_t output : node.outputs) wide[output] = is_wide;
    for (const int32_t input : node.inputs) {
      if (input >= 0 && !is_wide) wide[input] = false;
    }
  }
  for (const int32_t output : graph.outputs) wide[output] = false;
  return wide;
}

Result<int64_t> CyclesWith(const model::Graph& graph, const LayerSet& layers,
                           const profile::Machine& machine) {
  const model::Compiled compiled =
      TRY(model::Compile(Widener(graph).Widen(layers), KeepingShapes(graph)));
  const model::Tvn tvn = TRY(model::ParseTvn(compiled.tvn));
  const model::Program program = TRY(model::DecodeProgram(tvn.program));
  return sim::EstimateProfile(program, BytesOf(tvn.meta), {}, machine).total_cycles;
}

}  // namespace trinity::toolkit
