#pragma once

#include "base/channel.h"
#include "base/mapping.h"
#include "emul/protocol.h"
#include "emul/settings.h"

namespace trinity::emul {

// The worker program, which lies at a fixed place relative to the running one. It is opened once,
// so that neither an upgrade nor our dropping of privileges takes it away.
Result<int> OpenWorkerProgram();

struct WorkerPlan {
  const Settings& settings;
  uint32_t device;
  bool serves_strangers;  // so that it must refuse to run unconfined
};

// The runner's handle on one worker process. Only its destructor blocks: it kills the process and
// waits for that, unless HasEnded has been true.
class WorkerProcess {
 public:
  // Returns as soon as the new process has called exec.
  static Result<std::unique_ptr<WorkerProcess>> Spawn(const WorkerPlan& plan);

  WorkerProcess() = default;
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  // `run` must last until it has ended. `profile_path` is for a back end that writes that file.
  Status Start(const Run<Region>& run, const std::string& profile_path, bool paused);

  void Pause() { mailbox().pause = true; }

  int64_t estimated_cycles() const { return mailbox().estimated_cycles; }
  std::chrono::nanoseconds ProcessorTime() const;

  // Readable when the process has something to say, or has died.
  int run_fd() const { return runs_.fd(); }

  // What the process has said, or that it can say no more.
  struct StillRunning {};
  struct NeedsReplacing {};  // it has not begun the run, and leaves that to a new process
  struct Lost {
    std::string detail;  // to follow the description of how it ended; may be empty
  };
  using News = std::variant<StillRunning, NeedsReplacing, Lost, Outcome>;

  // Call this when run_fd() is readable.
  News Collect();

  const Channel& cache_channel() const { return cache_; }

  void Kill() const;
  bool HasEnded();
  int wait_status() const { return wait_status_; }

 private:
  Mailbox& mailbox() const { return *reinterpret_cast<Mailbox*>(mailbox_.bytes().data()); }
  Status SendBuffers();
  Outcome ReadReply();
  // Null if the reply makes no sense.
  std::shared_ptr<const RunProfile> ReadProfile(const Reply& reply) const;

  pid_t pid_ = 0;
  int wait_status_ = 0;
  Channel runs_;
  Channel cache_;
  UniqueFd mailbox_file_;
  Mapping mailbox_;
  // Our own copies for the current run, since the worker can change what the mailbox says.
  std::vector<int> unsent_buffers_;
  bool is_survey_ = false;
  std::array<std::shared_ptr<const RunProfile>, kProfileSlots> profiles_;
};

}  // namespace trinity::emul
