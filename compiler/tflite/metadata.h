// A .tflite model may say how its pictures are normalized and what its classes are called. That is
// in a FlatBuffer of its own among the model's attachments, which names files in a ZIP archive at
// the end of the model's file.
#pragma once

#include "compiler/graph.h"

namespace trinity::model::tflite {

// Gives the inputs and outputs of `graph`, which is that subgraph of `file`, their meanings. The
// model runs without them, so whatever is damaged or missing is left out.
void ReadMeanings(ByteView file, uint32_t subgraph, Graph& graph);

}  // namespace trinity::model::tflite
