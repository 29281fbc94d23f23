// Counts multiplications from shapes alone, so that layers which we cannot run count too.
#pragma once

#include <cstdint>
#include <string>

#include "compiler/graph.h"

namespace trinity::model {

// The multiply-accumulates of a convolution, a matrix product or a recurrent layer, and otherwise
// 0. The count stops at 2^40, so that no sum over a graph overflows.
uint64_t MacsOf(const Graph& graph, const Node& node);

// "37%". It says 0% only for nothing and 100% only for all, and otherwise "<1%" or ">99%".
std::string ShareText(uint64_t part, uint64_t whole);

}  // namespace trinity::model
