#include <algorithm>

#include "emul/backend/replay/recording.h"
#include "emul/backend/replay/replay.h"

namespace trinity::emul {
namespace {

static_assert(sizeof(RunKey) <= sizeof(Memo));

class Recorder : public Backend {
 public:
  Recorder(std::unique_ptr<Backend> inner, const std::string& folder, uint32_t tops)
      : inner_(std::move(inner)), recording_(folder), tops_(tops) {}

  Result<Ending> Run(const Task& task, const std::atomic<bool>& pause) override {
    const Operands operands = TRY(FindOperands(task));
    // By the time a run resumes, it may have overwritten its inputs.
    const RunKey key = task.first_instruction == 0 ? KeyOf(task.program, operands, tops_)
                                                   : Load<RunKey>(task.memo);
    Ending ending = TRY(inner_->Run(task, pause));
    if (auto* paused = std::get_if<Paused>(&ending)) {
      std::ranges::copy(BytesOf(key), paused->memo.begin());
    } else {
      TRY(Save(key, operands, std::get<Finished>(ending).profile));
    }
    return ending;
  }

 private:
  Status Save(const RunKey& key, const Operands& operands, const profile::Profile& profile) const {
    RecordedRun run{.key = key, .profile = profile, .state = operands.state};
    // Without these, recording a run again gives the same file.
    run.profile.device = 0;
    run.profile.req_id = 0;
    for (const Operands::Tensor& output : operands.outputs) run.outputs.emplace_back(output.bytes);
    const Status saved = recording_.Save(run);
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
