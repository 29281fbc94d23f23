// From a .tflite file to a graph.
#pragma once

#include <schema_generated.h>

#include "compiler/diagnostic.h"
#include "compiler/graph.h"

namespace trinity::model::tflite {

// How a format that has these tables differs from others that do.
struct Dialect {
  const char* extension;  // for messages
  uint32_t version;
  schema::Builtin (*builtin_of)(const schema::OperatorCode& code);
  // A Tensor::oddity that only this format has, or null.
  const char* (*oddity_of)(const schema::Tensor& tensor) = nullptr;
};

bool HasMark(ByteView file);

// ReadGraph, for a file that has the mark. The graph passes CheckGraph; whether its nodes make
// sense is not yet known.
CompileResult<Graph> Read(ByteView file, std::string_view signature);
// The same for a related format, whose mark the caller has seen.
CompileResult<Graph> Read(ByteView file, std::string_view signature, const Dialect& dialect);

}  // namespace trinity::model::tflite
