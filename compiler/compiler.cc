#include "compiler/compiler.h"

#include <fmt/ranges.h>

#include "compiler/cut.h"
#include "compiler/lowering.h"
#include "compiler/passes/passes.h"
#include "compiler/reader.h"

namespace trinity::model {
namespace {

Status CheckEdgeCounts(const Graph& graph, const CompileOptions& options) {
  const size_t outputs = graph.outputs.size() + (options.keep_layers ? 1 : 0);
  if (graph.inputs.size() <= MAX_TENSORS && outputs <= MAX_TENSORS && !graph.outputs.empty()) {
    return {};
  }
  return Unfit(
      "the model needs {} inputs and {} outputs, but TRIV2 takes at most {} of each, and at "
      "least one output; join or drop some",
      graph.inputs.size(), outputs, MAX_TENSORS);
}

void WatchAllLayers(Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.runs_once) continue;
    graph.watched.insert(graph.watched.end(), node.outputs.begin(), node.outputs.end());
  }
}

// One run through all stages, and what is left of it if it fails.
struct Attempt {
  std::shared_ptr<Graph> graph;
  Refusals refusals;
  std::vector<std::string> warnings;

  Result<Translation> Run(ByteView tflite, const CompileOptions& options) {
    graph = std::make_shared<Graph>(TRY(ReadGraph(tflite, options.signature)));
    TRY(ChooseEdges(*graph, options, warnings));
    TRY(CheckEdgeCounts(*graph, options));
    TRY(BindVariables(*graph));
    DropUnneeded(*graph);
    if (options.keep_layers) WatchAllLayers(*graph);
    WorkOutShapes(*graph, refusals);
    if (!refusals.empty()) return Unfit("an operator is refused");
    if (options.qasymm8_edges) TRY(StripFloatEdges(*graph));
    Fuse(*graph);
    DropUnneeded(*graph);
    return Lower(graph, options, refusals);
  }
};

std::string ExplainRefusal(const Attempt& failed, ByteView tflite, CompileOptions options) {
  std::string text = failed.refusals.Text();
  options.outputs = OutputsBefore(*failed.graph, failed.refusals.layers());
  // Advice is given only if it has been seen to work.
  if (!options.outputs.empty() && Attempt().Run(tflite, options)) {
    text += fmt::format("\nThe layers before them compile with\n  --outputs {}",
                        fmt::join(options.outputs, ","));
  }
  for (const std::string& warning : failed.warnings) text += "\nNote that " + warning + ".";
  return text;
}

}  // namespace

Result<Translation> Translate(ByteView tflite, const CompileOptions& options) {
  if (options.tops != 2 && options.tops != 8) {
    return Fail(EINVAL, "there is no TRIV2 of {} TOPS; choose 2 or 8", options.tops);
  }
  Attempt attempt;
  Result<Translation> translation = attempt.Run(tflite, options);
  if (!attempt.refusals.empty()) return Unfit("{}", ExplainRefusal(attempt, tflite, options));
  if (translation) translation->warnings = std::move(attempt.warnings);
  return translation;
}

Result<Compiled> Compile(ByteView tflite, const CompileOptions& options) {
  Translation translation = TRY(Translate(tflite, options));
  Compiled compiled{{}, std::move(translation.layers), std::move(translation.warnings)};
  compiled.tvn.reserve(translation.tvn_bytes);
  TRY(translation.write_tvn([&](ByteView piece) {
    compiled.tvn.insert(compiled.tvn.end(), piece.begin(), piece.end());
    return Status();
  }));
  return compiled;
}

}  // namespace trinity::model
