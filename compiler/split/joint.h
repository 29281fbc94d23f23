// What onert, the runtime of Samsung's ONE, demands of a tensor that enters or leaves a .tvn file.
//
// It loads only QASYMM8 and QSYMM16 edges, and hands their bytes to the next model without
// rescaling. It gives each four axes, whatever the next model declares, and takes a first axis
// above 1 for that many separate runs.
#pragma once

#include "compiler/compiler.h"

namespace trinity::model {

// Whether a .tvn file can take or give this tensor, if need be as uint8 in place of int8.
bool CanCrossToNpu(const Tensor& tensor);

// The shape in which it crosses: four axes, of which the first is 1.
Dims JointShape(const Dims& shape);

// Whether it crosses in its own type and shape.
bool CrossesAsItIs(const Tensor& tensor);

// Compiles a graph with such edges. `options` may not ask for a layout.
CompileResult<Translation> TranslateForOnert(const Graph& graph, const CompileOptions& options);

}  // namespace trinity::model
