// Each operation has a plain reference kernel, which defines its result. The vector kernels give
// the same bytes, and leave to the reference what they do not cover.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "model/instruction.h"

namespace trinity::sim {

class ThreadPool;

// An instruction's operands in memory. A kernel touches only the spans that SpansOf gives, assumes
// no alignment, and reads each number that it must trust only once.
struct Operands {
  const uint8_t* input;
  const uint8_t* second_input;
  const uint8_t* weights;
  uint8_t* output;
};

// Carries out one operation, for which its tiles and loops have been chosen. It fails with EDOM if
// an operand has no result, as a bad index has none.
using Kernel = std::function<Status(const Operands& operands, ThreadPool& pool)>;

// Gives null for an operation, or a shape, that it has no kernel for. A kernel's size does not
// depend on the operation's.
using Planner = Kernel (*)(const model::Operation& operation, const ThreadPool& pool);

// The kernels for one kind of processor.
struct Kernels {
  std::string_view name;
  std::vector<Planner> planners;

  // The kernel of the first planner that has one, or else the reference.
  Kernel Plan(const model::Operation& operation, const ThreadPool& pool) const;
};

// Those that this processor can run: the fastest first, and the reference last.
const std::vector<Kernels>& AvailableKernels();

// Fails as a Kernel does.
Status RunReference(const model::Operation& operation, const Operands& operands);

// For kernels of which only some can fail.
template <class Kernel>
Status AsStatus(const Kernel& kernel) {
  if constexpr (std::is_void_v<decltype(kernel())>) {
    kernel();
    return {};
  } else {
    return kernel();
  }
}

// Element `index` of an array at any alignment.
template <Plain T>
T LoadAt(const uint8_t* array, size_t index) {
  T value;
  std::memcpy(&value, array + index * sizeof(T), sizeof(T));
  return value;
}

template <Plain T>
void StoreAt(uint8_t* array, size_t index, T value) {
  std::memcpy(array + index * sizeof(T), &value, sizeof(T));
}

// The taps of an undilated window that fall inside the input, as positions in it.
struct Interval {
  size_t begin;
  size_t end;

  size_t size() const { return end - begin; }
};

inline Interval Covered(const model::Slide& slide, size_t position) {
  const int64_t begin = slide.Source(static_cast<int64_t>(position), 0);
  return {static_cast<size_t>(std::max<int64_t>(begin, 0)),
          static_cast<size_t>(std::min<int64_t>(begin + slide.taps, slide.input))};
}

}  // namespace trinity::sim
