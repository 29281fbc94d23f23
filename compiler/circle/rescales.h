#pragma once

#include "compiler/graph.h"

namespace trinity::model::circle {

// In a .circle file every operator works on the real numbers that its operands stand for, and any
// two tensors may differ in scale. TensorFlow Lite's operators often take the stored numbers as
// they are. This says the difference in the graph: each node gets Arithmetic::kReal, and one that
// only moves or picks numbers gets a QUANTIZE wherever a scale changes.
Status StateRescales(Graph& graph);

}  // namespace trinity::model::circle
