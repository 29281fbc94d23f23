// From the file's operator codes and tables of options to the graph's own terms.
#pragma once

#include <schema_generated.h>

#include "compiler/graph.h"

namespace trinity::model::tflite {

schema::Builtin BuiltinOf(const schema::OperatorCode& code);

// A node with its kind and options, but no operands yet. It is of kind kUnknown if the compiler
// lacks the operator, or would not heed one of its options.
Node ReadOperator(schema::Builtin builtin, const schema::OperatorCode& code,
                  const schema::Operator& source);

}  // namespace trinity::model::tflite
