// A model's inputs and outputs. Each has a segment to itself, so an application's buffer can be
// that segment. Instructions at the edges convert to the type and layout that were asked for.
#pragma once

#include "model/compiler/compiler.h"
#include "model/compiler/value.h"

namespace trinity::model {

data_type DataTypeOf(ElementType type);

class Edges {
 public:
  Edges(const CompileOptions& options, ProgramBuilder& builder, npubin_meta& meta)
      : options_(options), builder_(builder), meta_(meta) {}

  // Returns the value that operators read, which is like `wanted`. If that is float32, its
  // `quantized` says how the model quantizes it.
  Result<Value> AddInput(const Value& wanted);
  Status AddOutput(Value value);

 private:
  const CompileOptions& options_;
  ProgramBuilder& builder_;
  npubin_meta& meta_;
};

}  // namespace trinity::model
