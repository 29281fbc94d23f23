// The steps between the reader and lowering, in the order in which they run.
#pragma once

#include "compiler/compiler.h"
#include "compiler/graph.h"
#include "compiler/refusals.h"

namespace trinity::model {

// Applies --input-shape and --outputs. Fails with EINVAL if they do not suit the model.
Status ChooseEdges(Graph& graph, const CompileOptions& options, std::vector<std::string>& warnings);

// Lets all handles of one resource variable be one tensor, and drops the nodes that made them.
Status BindVariables(Graph& graph);

// Drops the nodes that no output and no watched tensor depends on. It runs again at the end.
void DropUnneeded(Graph& graph);

// Plans each node in turn, which gives every tensor its shape. Nodes whose results are known
// before the run become constants.
void WorkOutShapes(Graph& graph, Refusals& refusals);

// For --io qasymm8: a float32 input or output gives way to the quantized tensor behind it.
Status StripFloatEdges(Graph& graph);

// Lets convolutions add their own borders, and turns float functions of 8 bits into tables.
void Fuse(Graph& graph);

}  // namespace trinity::model
