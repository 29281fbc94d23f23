// Shapes and constants are found together, since each depends on the other: a RESHAPE needs its
// list of sizes, which arithmetic may make from the shape of an earlier tensor.
#include "compiler/operator.h"
#include "compiler/passes/evaluate.h"
#include "compiler/passes/passes.h"

namespace trinity::model {
namespace {

class ShapePass {
 public:
  ShapePass(Graph& graph, Refusals& refusals, AfterRefusal after_refusal)
      : graph_(graph),
        refusals_(refusals),
        trusts_stored_shapes_(after_refusal == AfterRefusal::kTrustStoredShapes),
        budget_bytes_(kBudgetBytes + kBudgetPerFileByte * graph.file_bytes) {}

  void Run() {
    std::vector<Node> remaining;
    for (Node& node : graph_.nodes) {
      const Result<bool> folded = Visit(node);
      node.plan.contents = nullptr;  // it has been used, or never will be
      if (!folded) Refuse(node, folded.error());
      if (!folded.value_or(false)) remaining.push_back(std::move(node));
    }
    graph_.nodes = std::move(remaining);
  }

 private:
  using Source = Tensor::Source;

  // A small file may not ask for much folding. What is past this is left to the run.
  static constexpr uint64_t kBudgetBytes = 16 << 20;
  // Enough to rearrange all its weights, also those that were stored in 4 bits.
  static constexpr uint64_t kBudgetPerFileByte = 4;
  // A FILL or a TILE should not make the weights much larger.
  static constexpr int64_t kMostGrowthBytes = 64 << 10;

  bool AnyInput(const Node& node, const auto& holds) const {
    return std::ranges::any_of(
        node.inputs, [&](int32_t input) { return input >= 0 && holds(graph_.tensors[input]); });
  }

  bool FollowsRefusal(const Node& node) const {
    return AnyInput(node, [](const Tensor& input) { return input.source == Source::kRefused; });
  }

  // Behind a refusal the shapes are guesses, so only faults of other kinds are reported there.
  void Refuse(const Node& node, const Error& error) {
    if (trusts_stored_shapes_ || !FollowsRefusal(node) || error.code == kNotQuantized ||
        error.code == kNotKnown) {
      refusals_.AddNode(node, error);
    }
    for (const int32_t output : node.outputs) {
      graph_.tensors[output].source = trusts_stored_shapes_ ? Source::kComputed : Source::kRefused;
    }
    if (node.kind == OperatorKind::kAssignVariable && !node.inputs.empty() && node.inputs[0] >= 0) {
      graph_.tensors[node.inputs[0]].source = Source::kRefused;
    }
  }

  // Returns whether nothing of the node is left for the run.
  Result<bool> Visit(Node& node) {
    node.plan = TRY(PlanNode(graph_, node));
    if (FollowsRefusal(node)) return Unfit("it follows a refused operator");
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      Tensor& output = graph_.tensors[node.outputs[i]];
      if (output.source != Source::kNone) {
        return Unfit("it writes tensor {}, which already has a value", output.number);
      }
      output.source = Source::kComputed;
      output.shape = node.plan.shapes[i];
    }
    if (node.plan.variable) graph_.tensors[node.inputs[0]] = *node.plan.variable;
    const bool has_work = node.plan.emit || node.plan.contents;
    const bool folded = !has_work || TRY(Fold(node));
    if (node.runs_once && !folded) return Unfit("it gives a variable no constant first value");
    return folded;
  }

  int64_t BytesIn(const std::vector<int32_t>& tensors) const {
    int64_t bytes = 0;
    for (const int32_t index : tensors) {
      if (index < 0) continue;
      bytes += Elements(graph_.tensors[index].shape) * SizeOf(graph_.tensors[index].type);
    }
    return bytes;
  }

  void MakeConstant(int32_t index, ByteView data) {
    graph_.tensors[index].source = Source::kConstant;
    graph_.tensors[index].data = data;
  }

  Result<bool> Fold(Node& node) {
    Plan& plan = node.plan;
    if (plan.contents) {
      const auto bytes = static_cast<uint64_t>(BytesIn(node.outputs));
      if (bytes > budget_bytes_ + kMaxRank * sizeof(int64_t)) {
        return Unfit("the model computes too many constants; store them in the file");
      }
      budget_bytes_ -= std::min(budget_bytes_, bytes);
      MakeConstant(node.outputs[0], graph_.Keep(plan.contents()));
      return true;
    }
    const bool has_state =
        AnyInput(node, [](const Tensor& input) { return input.source == Source::kState; });
    if (!has_state && BytesIn(node.outputs) == 0) {
      for (const int32_t output : node.outputs) MakeConstant(output, {});
      return true;
    }
    if (plan.kind == Plan::Kind::kAtRunTime ||
        AnyInput(node, [](const Tensor& input) { return !input.is_constant(); })) {
      return false;
    }
    if (plan.kind == Plan::Kind::kReshape) {
      MakeConstant(node.outputs[0], graph_.tensors[node.inputs[0]].data);
      return true;
    }
    if (BytesIn(node.outputs) > BytesIn(node.inputs) + kMostGrowthBytes) return false;
    std::optional<std::vector<Bytes>> results = TRY(Evaluate(graph_, node, budget_bytes_));
    for (size_t i = 0; results && i < results->size(); ++i) {
      MakeConstant(node.outputs[i], graph_.Keep(std::move((*results)[i])));
    }
    return results.has_value();
  }

  Graph& graph_;
  Refusals& refusals_;
  bool trusts_stored_shapes_;
  uint64_t budget_bytes_;
};

}  // namespace

void WorkOutShapes(Graph& graph, Refusals& refusals, AfterRefusal after_refusal) {
  ShapePass(graph, refusals, after_refusal).Run();
}

}  // namespace trinity::model
