#include "compiler/support.h"

#include "compiler/emitter.h"
#include "compiler/passes/passes.h"

namespace trinity::model {
namespace {

// Some faults, and all opcodes, show only in a node's instructions.
void JudgeInstructions(const Graph& graph, const Node& node, Support& support) {
  ProgramBuilder builder;
  if (const Status lowered = Emitter(graph, builder).Lower(node); !lowered) {
    support = {false, false, 0, lowered.error().reason};
    return;
  }
  for (const Instruction& instruction : builder.instructions()) {
    support.macs += WorkloadOf(instruction).macs;
    if (!support.is_on_chip || IsPublished(instruction.opcode)) continue;
    support.is_on_chip = false;
    support.reason = fmt::format("the chip has no opcode {}", OpcodeName(instruction.opcode));
  }
}

// The chip has some layers only together with the conversions around them.
void JudgeFused(Survey& survey) {
  Graph fused = survey.planned;
  std::erase_if(fused.nodes,
                [&](const Node& node) { return node.layer && !survey.Of(node).is_supported; });
  const std::vector<Node> unfused = fused.nodes;
  Fuse(fused);
  for (size_t i = 0; i < unfused.size(); ++i) {
    const Node& node = fused.nodes[i];
    if (!node.layer || node.kind == unfused[i].kind) continue;
    Support support;
    JudgeInstructions(fused, node, support);
    if (support.is_on_chip) survey.layers[*node.layer] = support;
  }
}

}  // namespace

CompileResult<Survey> SurveyGraph(const Graph& graph, const CompileOptions& options) {
  TRY(CheckGraph(graph));
  Survey survey{std::vector<Support>(graph.layers.size()), graph};
  std::vector<Diagnostic> warnings;
  const CompileResult<void> chosen =
      ChooseEdges(survey.planned, {.input_shapes = options.input_shapes}, warnings);
  if (!chosen) return tl::unexpected(chosen.error());
  BindVariables(survey.planned);
  TRY(WidenInt4(survey.planned));
  Refusals refusals;
  WorkOutShapes(survey.planned, refusals, AfterRefusal::kTrustStoredShapes);
  for (const uint32_t layer : refusals.layers()) {
    survey.layers[layer] = {false, false, 0, refusals.ReasonOf(layer)};
  }
  for (const Node& node : survey.planned.nodes) {
    if (node.layer && survey.layers[*node.layer].is_supported) {
      JudgeInstructions(survey.planned, node, survey.layers[*node.layer]);
    }
  }
  JudgeFused(survey);
  return survey;
}

}  // namespace trinity::model
