#include "compiler/compiler.h"

#include <algorithm>

#include "compiler/cut.h"
#include "compiler/edges.h"
#include "compiler/lowering.h"
#include "compiler/macs.h"
#include "compiler/passes/passes.h"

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
  std::vector<Diagnostic> warnings;

  CompileResult<Translation> Run(const Graph& source, const CompileOptions& options) {
    graph = std::make_shared<Graph>(source);
    for (const std::string& warning : source.warnings) warnings.push_back({warning});
    const CompileResult<void> chosen = ChooseEdges(*graph, options, warnings);
    if (!chosen) return tl::unexpected(chosen.error());
    TRY(CheckEdgeCounts(*graph, options));
    BindVariables(*graph);
    TRY(WidenInt4(*graph));
    DropUnneeded(*graph);
    if (options.keep_layers) WatchAllLayers(*graph);
    WorkOutShapes(*graph, refusals);
    if (!refusals.empty()) return Unfit("an operator is refused");
    if (options.qasymm8_edges) TRY(StripFloatEdges(*graph));
    Fuse(*graph);
    DropUnneeded(*graph);
    Result<Translation> translation = Lower(graph, options, refusals);
    if (!translation && translation.error().code == kNoQasymm8Form) {
      return FailWith({ENOTSUP, translation.error().reason},
                      {"keep the model's own types", Setting::kEdgeTypes, {"source"}});
    }
    return TRY(std::move(translation));
  }
};

// A model that is not quantized at all would gain nothing by a split.
bool HasWorkForNpu(const Graph& graph, const Refusals& refusals) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return node.layer && !refusals.layers().contains(*node.layer) && MacsOf(graph, node) > 0;
  });
}

CompileError ExplainRefusal(const Attempt& failed, const Graph& source, CompileOptions options) {
  const std::string advice = DescribePartialQuantization(source).append(source.quantizing_advice);
  CompileError error(Error{ENOTSUP, failed.refusals.Text(advice)});
  error.notes = failed.warnings;
  Cut cut = CutBefore(*failed.graph, failed.refusals.layers());
  // Outputs are suggested only if they have been seen to work.
  options.outputs = cut.outputs;
  if (!cut.outputs.empty() && !Attempt().Run(source, options)) cut.outputs.clear();
  if (HasWorkForNpu(*failed.graph, failed.refusals) || !cut.outputs.empty()) {
    AdviseOnCut(std::move(cut), error);
  }
  return error;
}

Result<Compiled> WithoutRemedy(CompileResult<Translation> translation) {
  if (!translation) return Fail(translation.error().code, "{}", translation.error().text);
  return WriteToMemory(*std::move(translation));
}

}  // namespace

CompileResult<Translation> Translate(const Graph& graph, const CompileOptions& options) {
  if (options.tops != 2 && options.tops != 8) {
    return Fail(EINVAL, "there is no TRIV2 of {} TOPS; choose 2 or 8", options.tops);
  }
  if (options.name.size() >= sizeof(npubin_meta::name)) {
    return Fail(EINVAL, "the model's name has more than {} bytes", sizeof(npubin_meta::name) - 1);
  }
  TRY(CheckGraph(graph));
  Attempt attempt;
  CompileResult<Translation> translation = attempt.Run(graph, options);
  if (!attempt.refusals.empty()) return tl::unexpected(ExplainRefusal(attempt, graph, options));
  if (translation) translation->warnings = std::move(attempt.warnings);
  return translation;
}

CompileResult<Translation> Translate(ByteView file, const CompileOptions& options) {
  const CompileResult<Graph> graph = ReadGraph(file, options.signature);
  if (!graph) return tl::unexpected(graph.error());
  return Translate(*graph, options);
}

Result<Compiled> WriteToMemory(Translation translation) {
  Compiled compiled{{}, std::move(translation.layers), std::move(translation.warnings)};
  compiled.tvn.reserve(translation.tvn_bytes);
  TRY(translation.write_tvn([&](ByteView piece) {
    compiled.tvn.insert(compiled.tvn.end(), piece.begin(), piece.end());
    return Status();
  }));
  return compiled;
}

Result<Compiled> Compile(const Graph& graph, const CompileOptions& options) {
  return WithoutRemedy(Translate(graph, options));
}

Result<Compiled> Compile(ByteView file, const CompileOptions& options) {
  return WithoutRemedy(Translate(file, options));
}

}  // namespace trinity::model
