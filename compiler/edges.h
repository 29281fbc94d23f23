// A model's inputs and outputs. Each has a segment to itself, so an application's buffer can be
// that segment. Instructions at the edges convert to the type and layout that were asked for.
#pragma once

#include "compiler/compiler.h"
#include "compiler/emitter.h"

namespace trinity::model {

// The error of an edge that cannot have the type that CompileOptions::qasymm8_edges asks for.
inline constexpr int kNoQasymm8Form = EMEDIUMTYPE;

// A truth value is a UINT8 of 0 or 1.
data_type DataTypeOf(ElementType type);

struct Edges {
  const CompileOptions& options;
  ProgramBuilder& builder;
  Emitter& emitter;
  npubin_meta& meta;

  // Returns the value that nodes read, which has this form.
  Result<Value> AddInput(const Form& form) const;
  Status AddOutput(Value value) const;
};

}  // namespace trinity::model
