// From a .tflite file to a graph.
#pragma once

#include "compiler/graph.h"

namespace trinity::model {

// Reads the subgraph of `signature`, or the first one if that is empty. The graph's indices are in
// range and its constants have their full size; whether its nodes make sense is not yet known.
// `file` must be aligned to 8 bytes, as allocated memory is.
Result<Graph> ReadGraph(ByteView file, std::string_view signature);

}  // namespace trinity::model
