// The steps between the reader and lowering, in the order in which they run.
#pragma once

#include "compiler/compiler.h"
#include "compiler/graph.h"
#include "compiler/refusals.h"

namespace trinity::model {

// Applies the input shapes and the outputs of `options`. Fails with EINVAL if they do not suit the
// model.
CompileResult<void> ChooseEdges(Graph& graph, const CompileOptions& options,
                                std::vector<Diagnostic>& warnings);

// Lets all handles of one resource variable be one tensor, and drops the nodes that made them.
void BindVariables(Graph& graph);

// Gives constants of int4, and their rearrangements, the type int8.
Status WidenInt4(Graph& graph);

// Drops the nodes that no output and no watched tensor depends on. It runs again at the end.
void DropUnneeded(Graph& graph);

// How to judge the nodes that read what a refused node writes.
enum class AfterRefusal : uint8_t {
  kSkipConsequences,   // report only those faults that cannot come from a wrong shape
  kTrustStoredShapes,  // as if something else did the refused node's work
};

// Plans each node in turn, which gives every tensor its shape. Nodes whose results are known
// before the run become constants.
void WorkOutShapes(Graph& graph, Refusals& refusals,
                   AfterRefusal after_refusal = AfterRefusal::kSkipConsequences);

// For QASYMM8 edges: a float32 input or output gives way to the quantized tensor behind it.
Status StripFloatEdges(Graph& graph);

// Lets convolutions add their own borders, turns float functions of 8 bits into tables, and lets
// a local response normalization take in the conversions around it.
void Fuse(Graph& graph);

}  // namespace trinity::model
