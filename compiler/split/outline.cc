#include "compiler/split/outline.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "compiler/macs.h"
#include "compiler/passes/passes.h"
#include "compiler/support.h"

namespace trinity::model {
namespace {

using Source = Tensor::Source;

// The compiler knows these by name alone. The sizes of their results depend on values.
constexpr auto kSizedByValues = std::to_array<std::string_view>({"SEGMENT_SUM", "UNIQUE", "WHERE"});
// These run other graphs, which may do anything.
constexpr auto kCallers =
    std::to_array<std::string_view>({"CALL", "IF", "STABLEHLO_WHILE", "WHILE"});

bool IsCaller(const Layer& layer) { return std::ranges::count(kCallers, layer.operator_name) > 0; }

class Outliner {
 public:
  Outliner(const Graph& source, Survey survey)
      : source_(source),
        support_(std::move(survey.layers)),
        graph_(std::move(survey.planned)),
        nodes_(source.layers.size()),
        is_at_end_(graph_.tensors.size()),
        users_(graph_.tensors.size()) {
    for (const Node& node : source.nodes) {
      if (node.layer) nodes_[*node.layer].push_back(&node);
    }
    for (const Layer& layer : source.layers) {
      for (const int32_t input : layer.inputs) {
        if (input >= 0) ++users_[input];
      }
    }
    has_resources_ = std::ranges::count(source.tensors, ElementType::kResource, &Tensor::type) > 0;
  }

  Result<Outline> Run() && {
    std::vector<Step> steps;
    steps.reserve(source_.layers.size());
    for (uint32_t layer = 0; layer < source_.layers.size(); ++layer) steps.push_back(StepOf(layer));
    for (const Node& node : graph_.nodes) {
      if (!node.layer) continue;
      Step& step = steps[*node.layer];
      step.macs += MacsOf(graph_, node);
      step.work += WorkOf(node);
    }
    for (size_t i = 0; i < graph_.tensors.size(); ++i) {
      graph_.tensors[i].free_axes = is_at_end_[i] ? ~0U : 0;
    }
    steps = NeededOf(std::move(steps));
    TRY(CheckFlow(steps));
    return Outline{std::move(graph_), std::move(steps)};
  }

 private:
  Step StepOf(uint32_t index) {
    const Layer& layer = source_.layers[index];
    Step step{.layer = index, .writes = layer.outputs, .needs_npu = ChangesScale(index)};
    if (nodes_[index].size() == 1) step.kind = nodes_[index][0]->kind;
    for (const int32_t input : layer.inputs) {
      if (input < 0 || graph_.tensors[input].is_constant()) continue;
      if (source_.tensors[input].source != Source::kState) step.reads.push_back(input);
    }
    const Support& support = support_[index];
    if (!support.is_on_chip) step.cpu_reason = support.reason;
    if (const char* reason = WhyAtEnd(step)) {
      step.stays_to_the_end = true;
      if (support.is_on_chip) step.cpu_reason = reason;
      for (const int32_t output : layer.outputs) {
        // The survey's shapes and constants may rest on a guess here.
        graph_.tensors[output] = source_.tensors[output];
        is_at_end_[output] = true;
      }
    }
    return step;
  }

  const char* WhyAtEnd(const Step& step) const {
    const Layer& layer = source_.layers[step.layer];
    if (std::ranges::any_of(step.reads, [&](int32_t input) { return is_at_end_[input]; })) {
      return "it follows a variable, or a shape that is not known before the run";
    }
    if (SharesState(layer)) return "it shares a variable with other operators";
    if (!support_[step.layer].is_supported && !StoredShapesHold(step)) {
      return "its shape is not known before the run";
    }
    return nullptr;
  }

  bool SharesState(const Layer& layer) const {
    const auto is_shared = [&](int32_t index) {
      if (index < 0) return false;
      const Tensor& tensor = source_.tensors[index];
      return tensor.type == ElementType::kResource || tensor.type == ElementType::kVariant ||
             (tensor.source == Source::kState && users_[index] > 1);
    };
    return layer.outputs.empty() || (has_resources_ && IsCaller(layer)) ||
           std::ranges::any_of(layer.inputs, is_shared) ||
           std::ranges::any_of(layer.outputs, is_shared);
  }

  // Whether an operator that we cannot work out gives the shapes that the file states. The
  // converter states those for inputs of their stored shapes, and puts 1 where a size is open.
  bool StoredShapesHold(const Step& step) const {
    const Layer& layer = source_.layers[step.layer];
    if (std::ranges::count(kSizedByValues, layer.operator_name) > 0) return false;
    bool has_axes = false;
    bool has_free_axes = false;
    bool may_read_sizes = layer.operator_name.starts_with("custom ") || IsCaller(layer);
    for (const int32_t input : step.reads) {
      const Tensor& tensor = source_.tensors[input];
      if (graph_.tensors[input].shape != tensor.shape) return false;
      has_axes |= !tensor.shape.empty();
      has_free_axes |= tensor.free_axes != 0;
      may_read_sizes |= tensor.type == ElementType::kInt32 || tensor.type == ElementType::kInt64;
    }
    return std::ranges::all_of(step.writes, [&](int32_t output) {
      const Tensor& tensor = source_.tensors[output];
      // Old files give no axes to a tensor whose shape they do not know.
      if (tensor.shape.empty()) return !has_axes;
      return tensor.free_axes == 0 || (has_free_axes && !may_read_sizes);
    });
  }

  bool ChangesScale(uint32_t index) const {
    return std::ranges::any_of(nodes_[index], [&](const Node* node) {
      // The reader has stated a rescale beside the operator, unless this ends a detour by floats.
      if (node->kind == OperatorKind::kQuantize) {
        return nodes_[index].size() > 1 && nodes_[index][0]->kind != OperatorKind::kDequantize &&
               std::ranges::count(nodes_[index], Arithmetic::kReal, &Node::arithmetic) > 0;
      }
      if (node->kind != OperatorKind::kAveragePool2d &&
          node->kind != OperatorKind::kResizeBilinear) {
        return false;
      }
      if (node->inputs.empty() || node->inputs[0] < 0 || node->outputs.empty()) return false;
      const Result<Form> from = source_.tensors[node->inputs[0]].Describe("");
      const Result<Form> to = source_.tensors[node->outputs[0]].Describe("");
      return from && to && !from->CodedLike(*to);
    });
  }

  uint64_t WorkOf(const Node& node) const {
    if (node.plan.kind == Plan::Kind::kReshape) return 0;
    uint64_t work = MacsOf(graph_, node);
    for (const auto* operands : {&node.inputs, &node.outputs}) {
      for (const int32_t index : *operands) {
        if (index >= 0) work = std::max<uint64_t>(work, Elements(graph_.tensors[index].shape));
      }
    }
    return work;
  }

  // Leaves out the steps that were folded into constants, and those that no output depends on.
  std::vector<Step> NeededOf(std::vector<Step> all) const {
    std::vector<bool> is_wanted(graph_.tensors.size());
    for (const int32_t output : graph_.outputs) {
      is_wanted[output] = !graph_.tensors[output].is_constant();
    }
    std::vector<Step> needed;
    for (auto step = all.rbegin(); step != all.rend(); ++step) {
      if (!SharesState(source_.layers[step->layer]) &&
          std::ranges::none_of(step->writes, [&](int32_t output) { return is_wanted[output]; })) {
        continue;
      }
      for (const int32_t input : step->reads) is_wanted[input] = true;
      needed.push_back(std::move(*step));
    }
    std::ranges::reverse(needed);
    return needed;
  }

  // Each tensor must have one origin, which comes before its readers.
  Status CheckFlow(const std::vector<Step>& steps) const {
    std::vector<bool> has_value(graph_.tensors.size());
    const auto write = [&](int32_t index) -> Status {
      if (has_value[index] || source_.tensors[index].is_constant()) {
        return Fail(EINVAL, "tensor {} is given a value twice", index);
      }
      has_value[index] = true;
      return {};
    };
    const auto read = [&](int32_t index) -> Status {
      if (has_value[index] || graph_.tensors[index].is_constant()) return {};
      return Fail(EINVAL, "tensor {} is needed before anything has computed it", index);
    };
    for (const int32_t input : graph_.inputs) TRY(write(input));
    for (const Step& step : steps) {
      for (const int32_t input : step.reads) TRY(read(input));
      for (const int32_t output : step.writes) TRY(write(output));
    }
    for (const int32_t output : graph_.outputs) TRY(read(output));
    return graph_.outputs.empty() ? Fail(EINVAL, "the model has no outputs") : Status();
  }

  const Graph& source_;
  std::vector<Support> support_;
  Graph graph_;
  std::vector<std::vector<const Node*>> nodes_;  // of each layer, as they were read
  std::vector<bool> is_at_end_;                  // for each tensor: whether its step is
  std::vector<uint32_t> users_;                  // for each tensor: how many inputs it is
  bool has_resources_ = false;
};

}  // namespace

CompileResult<Outline> OutlineOf(Graph source, const CompileOptions& options) {
  TRY(CheckGraph(source));
  const std::vector<Tensor> stored = source.tensors;
  std::vector<Diagnostic> warnings;
  const CompileResult<void> chosen = ChooseEdges(source, options, warnings);
  if (!chosen) return tl::unexpected(chosen.error());
  CompileResult<Survey> survey = SurveyGraph(source, options);
  if (!survey) return tl::unexpected(survey.error());
  // The outliner compares the shapes that were worked out with those of the file.
  for (const int32_t input : source.inputs) source.tensors[input].shape = stored[input].shape;
  Outline outline = TRY(Outliner(source, *std::move(survey)).Run());
  outline.warnings = std::move(warnings);
  return outline;
}

}  // namespace trinity::model
