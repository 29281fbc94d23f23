#pragma once

#include "base/channel.h"
#include "base/mapping.h"
#include "base/settings.h"
#include "emul/backend/protocol.h"
#include "emul/backend/work.h"

namespace trinity::emul {

// The worker program, which lies at a fixed place relative to the running one.
Result<std::string> FindWorkerProgram();

// The device's handle on one worker process. Destroying it kills the process.
class Worker {
 public:
  static Result<std::unique_ptr<Worker>> Spawn(const Settings& settings, uint32_t device);

  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // `work` must last until the run has ended.
  Status Start(const Work& work);

  // Asks the run to stop after its current instruction, which not every back end can.
  void Pause() { mailbox().pause = true; }

  // Readable when the process has something to say, or has died.
  int fd() const { return jobs_.fd(); }

  // What has become of the run; nothing if it goes on. Fails with ECANCELED.
  std::optional<Result<Progress>> Collect();

  bool alive() const { return pid_ != 0; }

  // Waits briefly for the worker only when it is to forget everything.
  void Tell(Forget forget);

 private:
  Mailbox& mailbox() const { return *reinterpret_cast<Mailbox*>(mailbox_.bytes().data()); }
  Status SendBuffers();
  Result<Progress> ReadReport() const;
  int KillAndReap();

  pid_t pid_ = 0;
  Channel jobs_;
  Channel cache_;
  Mapping mailbox_;
  std::vector<int> unsent_buffers_;  // of the current run
};

}  // namespace trinity::emul
