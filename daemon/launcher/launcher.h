// `triv2 run`: private devices for one command, reached through seccomp user notification.
#pragma once

#include <string>
#include <vector>

#include "base/settings.h"
#include "ioctl/device_node.h"

namespace trinity::launcher {

struct Options {
  std::vector<std::string> command;
  bool private_dev = false;
  std::string trace_path;  // empty for no trace
};

// Serves the command and its descendants until all have ended. Returns its exit status, or dies of
// the signal that it died of. The caller must have no other threads.
//
// Only one listener can exist, so under another launcher the command uses that one's devices.
Result<int> Run(const Settings& settings, const Options& options);

// Whether Run would work here. Errors name the way forward.
Status CheckLauncher();

// Fails if `settings` was given a value that the emulator behind `node` does not have.
Status CheckSettingsAgree(const Settings& settings, const DeviceNode& node);

}  // namespace trinity::launcher
