#include <algorithm>

#include "emul/worker/replay/recording.h"
#include "emul/worker/replay/replay.h"

namespace trinity::emul {
namespace {

static_assert(sizeof(RunKey) <= sizeof(Checkpoint::memo));

class Recorder : public Backend {
 public:
  Recorder(std::unique_ptr<Backend> inner, const std::string& folder, uint32_t tops)
      : inner_(std::move(inner)), recording_(folder), tops_(tops) {}

  Result<Ending> Execute(const MappedRun& run, const std::atomic<bool>& pause) override {
    if (run.terms.skips_computing) return inner_->Execute(run, pause);
    const Operands operands = TRY(FindOperands(run));
    // By the time a run resumes, it may have overwritten its inputs.
    const RunKey key = run.terms.from.instruction == 0 ? KeyOf(run.program, operands, tops_)
                                                       : Load<RunKey>(run.terms.from.memo);
    Ending ending = TRY(inner_->Execute(run, pause));
    if (auto* paused = std::get_if<Checkpoint>(&ending)) {
      std::ranges::copy(BytesOf(key), paused->memo.begin());
    } else {
      TRY(Save(key, operands, *std::get<SharedProfile>(ending)));
    }
    return ending;
  }

 private:
  Status Save(const RunKey& key, const Operands& operands, const profile::Profile& profile) const {
    RecordedRun recorded{.key = key, .profile = profile, .state = operands.state};
    // These are cleared so that recording a run again gives the same file.
    recorded.profile.device = 0;
    recorded.profile.req_id = 0;
    for (const Operands::Tensor& output : operands.outputs) {
      recorded.outputs.emplace_back(output.bytes);
    }
    const Status saved = recording_.Save(recorded);
    if (saved) return {};
    return Fail(saved.error().code, "the run cannot be recorded in record.dir: {}",
                saved.error().reason);
  }

  const std::unique_ptr<Backend> inner_;
  const Recording recording_;
  const uint32_t tops_;
};

}  // namespace

std::unique_ptr<Backend> MakeRecorder(std::unique_ptr<Backend> inner, const std::string& folder,
                                      uint32_t tops) {
  return std::make_unique<Recorder>(std::move(inner), folder, tops);
}

}  // namespace trinity::emul
