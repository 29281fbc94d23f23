// Shares a plain kernel among threads.
#pragma once

#include "emul/sim/reference/reference.h"
#include "emul/sim/thread_pool.h"

namespace trinity::sim {

// For an operation that does the same to each of `op.*items` pieces of its input and output.
template <class Op>
void RunInParts(const Op& op, uint32_t Op::* items, uint64_t cycles_per_item, const Operands& at,
                ThreadPool& pool) {
  Op one = op;
  one.*items = 1;
  const model::Spans strides = SpansOf(one);
  pool.RunRanges(op.*items, 1, op.*items * cycles_per_item,
                 [&](size_t begin, size_t end, Scratch&) {
                   Op part = op;
                   part.*items = end - begin;
                   reference::Run(part, {at.input + begin * strides[model::kInput], nullptr,
                                         at.weights, at.output + begin * strides[model::kOutput]});
                 });
}

}  // namespace trinity::sim
