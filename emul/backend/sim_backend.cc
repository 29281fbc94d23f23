#include "emul/backend/backend.h"
#include "emul/sim/simulator.h"
#include "emul/sim/timing/timing.h"

namespace trinity::emul {
namespace {

class SimBackend : public Backend {
 public:
  explicit SimBackend(const Settings& settings) : simulator_(settings.num_threads) {}

  Result<Ending> Run(const Task& task, const std::atomic<bool>& pause) override {
    const model::Program program = TRY(model::DecodeProgram(task.program));
    const size_t next = TRY(simulator_.Run(program, task.segments, task.first_instruction, pause));
    if (next < program.size()) return Paused{static_cast<uint32_t>(next)};
    return Finished{sim::EstimateProfile(program, task.extended_metadata, task.machine)};
  }

 private:
  sim::Simulator simulator_;
};

}  // namespace

std::unique_ptr<Backend> MakeSimBackend(const Settings& settings) {
  return std::make_unique<SimBackend>(settings);
}

}  // namespace trinity::emul
