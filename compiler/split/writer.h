// Writes a part for the CPU, in the format of the file that it was cut from.
#pragma once

#include "compiler/split/cpu_part.h"

namespace trinity::model {

// `graph` was read from `file`. Operators are copied from there with all their options, and with
// the subgraphs that they run. Only the tensors and weights that those use are written.
Result<Bytes> WriteCpuPart(ByteView file, const Graph& graph, const CpuPart& part);

}  // namespace trinity::model
