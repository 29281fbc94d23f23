// Decides which steps of a model form each part of a package.
//
// The CPU and the NPU take turns. A step for the NPU joins the earliest turn in which its inputs
// are ready, and one for the CPU the latest turn that is soon enough, so that the turns are few.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/split/outline.h"

namespace trinity::model {

// The price of a trip to the NPU, in the units of Step::work. It assumes a CPU that does about two
// of those in a nanosecond, 50 microseconds for a request, and copying on both sides of a joint.
inline constexpr uint64_t kTripWork = 100'000;
inline constexpr uint64_t kWorkPerByteCrossing = 4;
// So that small models use the NPU too, a part also goes there if it has one in so many of the
// model's MACs. Likewise for its work, if that covers the price of a request.
inline constexpr uint64_t kShares = 10;

inline constexpr size_t kMaxNpuParts = 256;

struct Group {
  bool on_npu = false;
  std::vector<size_t> steps;  // indices into Outline::steps, in order
};

// In the order in which they run. The first and the last are for the CPU, and only they can be
// empty. Steps that could run on the NPU but do not get a `cpu_reason`.
Result<std::vector<Group>> PlaceSteps(Outline& outline);

}  // namespace trinity::model
