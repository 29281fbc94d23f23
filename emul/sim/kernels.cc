// The table that chooses kernels, by processor and then by an operation's shape.
#include "emul/sim/kernels.h"

#include "emul/sim/folding.h"
#include "emul/sim/planners.h"
#include "emul/sim/processor.h"

namespace trinity::sim {
namespace {

struct KernelsIf {
  bool is_available;
  Kernels kernels;
};

// PlanFolded is told how many channels a vector of sums holds.
std::vector<KernelsIf> KernelTable() {
  return {
#ifdef __x86_64__
      {HasAvx512Vnni(),
       {"AVX-512 VNNI",
        {PlanFolded<N_AVX3::PlanDotConvolution, 16>, N_AVX3::PlanDotConvolution,
         N_AVX3::PlanByteOperation, N_AVX2::PlanWideOperation, N_AVX2::PlanRealOperation,
         PlanPlainOperation}}},
      {HasAvxVnni(),
       {"AVX-VNNI",
        {PlanFolded<N_AVX2::PlanDotConvolution, 8>, N_AVX2::PlanDotConvolution,
         N_AVX2::PlanByteOperation, N_AVX2::PlanWideOperation, N_AVX2::PlanRealOperation,
         PlanPlainOperation}}},
      {HasAvx2(),
       {"AVX2",
        {N_AVX2::PlanWinograd, PlanFolded<N_AVX2::PlanPairConvolution, 8>,
         N_AVX2::PlanPairConvolution, N_AVX2::PlanByteOperation, N_AVX2::PlanWideOperation,
         N_AVX2::PlanRealOperation, PlanPlainOperation}}},
      {HasSse4(),
       {"SSE4",
        {N_SSE4::PlanWinograd, PlanFolded<N_SSE4::PlanPairConvolution, 4>,
         N_SSE4::PlanPairConvolution, N_SSE4::PlanByteOperation, N_SSE4::PlanWideOperation,
         N_SSE4::PlanRealOperation, PlanPlainOperation}}},
#elif defined(__aarch64__)
      {HasNeonDotProduct(),
       {"NEON with sdot",
        {PlanFolded<N_NEON::PlanDotConvolution, 4>, N_NEON::PlanDotConvolution,
         N_NEON::PlanByteOperation, N_NEON::PlanWideOperation, N_NEON::PlanRealOperation,
         PlanPlainOperation}}},
      {true,
       {"NEON",
        {N_NEON::PlanWinograd, PlanFolded<N_NEON::PlanPairConvolution, 4>,
         N_NEON::PlanPairConvolution, N_NEON::PlanByteOperation, N_NEON::PlanWideOperation,
         N_NEON::PlanRealOperation, PlanPlainOperation}}},
#endif
      {true, {"reference", {}}},
  };
}

}  // namespace

Kernel Kernels::Plan(const model::Operation& operation, const ThreadPool& pool) const {
  for (const Planner planner : planners) {
    if (Kernel kernel = planner(operation, pool)) return kernel;
  }
  return [operation](const Operands& at, ThreadPool&) { return RunReference(operation, at); };
}

const std::vector<Kernels>& AvailableKernels() {
  static const std::vector<Kernels> available = [] {
    std::vector<Kernels> rows;
    for (KernelsIf& row : KernelTable()) {
      if (row.is_available) rows.push_back(std::move(row.kernels));
    }
    return rows;
  }();
  return available;
}

}  // namespace trinity::sim
