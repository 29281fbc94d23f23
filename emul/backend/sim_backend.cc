#include "emul/backend/backend.h"
#include "emul/sim/simulator.h"
#include "emul/sim/timing/timing.h"

namespace trinity::emul {
namespace {

class SimBackend : public Backend {
 public:
  SimBackend(const Settings& settings, uint32_t tops)
      : simulator_(settings.num_threads), machine_(sim::BuiltInMachine(tops)) {}

  Result<Ending> Run(const Task& task, const std::atomic<bool>& pause) override {
    const model::Program program = TRY(model::DecodeProgram(task.program));
    const size_t next = TRY(simulator_.Run(program, task.segments, task.first_instruction, pause));
    if (next < program.size()) return Paused{static_cast<uint32_t>(next)};
    return Finished{sim::EstimateProfile(program, task.extended_metadata, machine_)};
  }

 private:
  sim::Simulator simulator_;
  profile::Machine machine_;
};

}  // namespace

std::unique_ptr<Backend> MakeSimBackend(const Settings& settings, uint32_t tops) {
  return std::make_unique<SimBackend>(settings, tops);
}

}  // namespace trinity::emul
