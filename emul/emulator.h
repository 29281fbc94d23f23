#pragma once

#include <memory>
#include <vector>

#include "base/close_watcher.h"
#include "base/event_loop.h"
#include "base/settings.h"
#include "ioctl/device.h"

namespace trinity::emul {

struct Common;
class Triv2Device;

// The devices of one daemon, launcher or process. They run on `loop`.
class Emulator {
 public:
  // Fails on settings that could not work, so that the user hears of them before the first run.
  static Result<std::unique_ptr<Emulator>> Create(EventLoop& loop, const Settings& settings,
                                                  trinity_emul_transport transport);

  Emulator(EventLoop& loop, const Settings& settings, trinity_emul_transport transport);
  ~Emulator();

  uint32_t device_count() const { return devices_.size(); }
  Device& device(uint32_t index) const;
  CloseWatcher& close_watcher() const;

  // Writes all that happens between these two calls as a timeline.
  Status StartTrace(const std::string& path);
  Status FinishTrace();

  // Answers every waiting caller with ECANCELED, and refuses further runs and buffers.
  void ShutDown();

 private:
  std::unique_ptr<Common> common_;
  std::vector<std::unique_ptr<Triv2Device>> devices_;
};

}  // namespace trinity::emul
