// The LSTM, with its one costly step left to the caller.
#pragma once

#include <span>

#include "emul/sim/kernels.h"

namespace trinity::sim {

// Sets each sum to the product of `numbers` with one row of the int8 matrix. The sums wrap.
using MultiplyRows = void (*)(const uint8_t* matrix, std::span<const int16_t> numbers,
                              std::span<int32_t> sums);

void RunLstm(const model::Lstm& op, const Operands& at, MultiplyRows multiply);

}  // namespace trinity::sim
