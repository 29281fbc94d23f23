#include "emul/sim/kernels.h"

#include "emul/sim/vector/targets.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "emul/sim/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if TRINITY_HAS_VECTOR_KERNELS

#include "emul/sim/vector/convolution-inl.h"
#include "emul/sim/vector/elementwise-inl.h"
#include "emul/sim/vector/reduction-inl.h"
#include "emul/sim/vector/resize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

inline void Run(const model::Copy& op, const Operands& at, ThreadPool& /*pool*/) {
  RunCopy(op, at);
}

Status RunOperation(const model::Operation& operation, const Operands& at, ThreadPool& pool) {
  const auto run = [&](const auto& op) -> Status {
    if constexpr (requires { Run(op, at, pool); }) {
      return AsStatus([&] { return Run(op, at, pool); });
    } else {
      return RunWideOperation(operation, at, pool);
    }
  };
  return std::visit(run, operation);
}

#if HWY_TARGET == HWY_AVX2
Status RunWithVnni(const model::Operation& operation, const Operands& at, ThreadPool& pool) {
  if (const auto* by_layer = std::get_if<model::Convolution>(&operation)) {
    Run(*by_layer, at, pool, InnerLoop::kVnni);
  } else if (const auto* by_channel = std::get_if<model::ChannelConvolution>(&operation)) {
    Run(*by_channel, at, pool, InnerLoop::kVnni);
  } else {
    return RunOperation(operation, at, pool);
  }
  return {};
}
#endif

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#if HWY_ONCE

namespace trinity::sim {

// Highway's own dispatch is in its shared library, which spends milliseconds on calibrating a timer
// in every process that loads it.
const std::vector<Kernels>& AvailableKernels() {
  static const std::vector<Kernels> available = [] {
    std::vector<Kernels> kernels;
#if HWY_TARGETS & HWY_AVX2
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi2")) {
      if (vnni::IsAvailable()) kernels.push_back({"VNNI", N_AVX2::RunWithVnni});
      kernels.push_back({"AVX2", N_AVX2::RunOperation});
    }
#endif
#if HWY_TARGETS & HWY_SSE4
    if (__builtin_cpu_supports("sse4.2")) kernels.push_back({"SSE4", N_SSE4::RunOperation});
#endif
#if HWY_ARCH_ARM_A64
    kernels.push_back({"NEON", HWY_NAMESPACE::RunOperation});
#endif
    kernels.push_back({"reference", [](const model::Operation& operation, const Operands& at,
                                       ThreadPool&) { return RunReference(operation, at); }});
    return kernels;
  }();
  return available;
}

}  // namespace trinity::sim

#endif
