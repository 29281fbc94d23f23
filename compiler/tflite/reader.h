// From a .tflite file to a graph.
#pragma once

#include "compiler/diagnostic.h"
#include "compiler/graph.h"

namespace trinity::model::tflite {

bool HasMark(ByteView file);

// ReadGraph, for a file that has the mark. The graph passes CheckGraph; whether its nodes make
// sense is not yet known.
CompileResult<Graph> Read(ByteView file, std::string_view signature);

}  // namespace trinity::model::tflite
