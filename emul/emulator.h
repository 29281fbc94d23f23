#pragma once

#include <memory>

#include "base/close_watcher.h"
#include "base/event_loop.h"
#include "base/file.h"
#include "emul/chip_timing.h"
#include "emul/finding.h"
#include "emul/settings.h"
#include "ioctl/device.h"

namespace trinity::emul {

// The devices of one daemon, launcher or process, with their runners. They run on `loop`.
class Emulator {
 public:
  // Fails on settings that could not work, so that the user hears of them before the first run.
  static Result<std::unique_ptr<Emulator>> Create(EventLoop& loop, const Settings& settings,
                                                  trinity_emul_transport transport);

  Emulator(EventLoop& loop, const Settings& settings, trinity_emul_transport transport);
  ~Emulator();

  uint32_t device_count() const;
  Device& device(uint32_t index) const;
  CloseWatcher& close_watcher() const;
  bool HasBuffer(const Inode& inode) const;

  // Writes all that happens between these two calls as a timeline.
  Status StartTrace(const std::string& path, bool with_records);
  Status FinishTrace();

  // For device.check. It must outlast this.
  void SetDebugger(Debugger* debugger);

  ChipTiming Timing() const;

  // Answers every waiting caller with ECANCELED, and refuses further runs and buffers. It waits for
  // the workers to end.
  void ShutDown();

  // After that: reports the last leaks and the summary of device.check, and returns what it lists.
  std::vector<Finding> FinishChecks();

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace trinity::emul
