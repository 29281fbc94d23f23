// From a .circle file, the format of Samsung's ONE compiler, to a graph.
#pragma once

#include "compiler/diagnostic.h"
#include "compiler/graph.h"

namespace trinity::model::circle {

bool HasMark(ByteView file);

// ReadGraph, for a file that has the mark. One operator of the file may become several nodes.
CompileResult<Graph> Read(ByteView file, std::string_view signature);

}  // namespace trinity::model::circle
