#include "emul/sim/kernels.h"

namespace trinity::sim {

const std::vector<Kernels>& AvailableKernels() {
  static const std::vector<Kernels> kernels{
      {"reference", [](const model::Operation& operation, const Operands& operands, ThreadPool&) {
         RunReference(operation, operands);
       }}};
  return kernels;
}

}  // namespace trinity::sim
