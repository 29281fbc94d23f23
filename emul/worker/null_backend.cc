#include "emul/worker/backend.h"

namespace trinity::emul {
namespace {

class NullBackend : public Backend {
 public:
  // One NOP, so that an application's profile code has a record to read.
  Result<Ending> Execute(const MappedRun& /*run*/, const std::atomic<bool>& /*pause*/) override {
    return nop_;
  }

 private:
  const SharedProfile nop_ = std::make_shared<profile::Profile>(profile::Profile{
      .total_cycles = 1, .records = {{.end = 1}}, .instructions = {{.name = "NOP"}}});
};

}  // namespace

std::unique_ptr<Backend> MakeNullBackend() { return std::make_unique<NullBackend>(); }

}  // namespace trinity::emul
