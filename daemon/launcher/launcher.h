// `triv2 run`: private devices for one command, reached through seccomp user notification.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "daemon/launcher/nodes.h"
#include "emul/chip_timing.h"
#include "emul/finding.h"
#include "emul/settings.h"
#include "ioctl/device_node.h"

namespace trinity::launcher {

// The exit status if the command succeeds, but device.check has findings.
inline constexpr int kFindingsStatus = 4;

struct Options {
  std::vector<std::string> command;
  NodeKind nodes = NodeKind::kAuto;
  std::string sysroot;     // of Arm programs; empty to look for one
  std::string trace_path;  // empty for no trace
  bool trace_omits_records = false;
  bool stops_at_findings = false;         // with SIGTRAP
  std::vector<std::string> report_paths;  // the files that the next two write
  // If set, it is told the findings, however the command has ended.
  std::function<Status(const std::vector<emul::Finding>&)> report;
  // The same for the chip's time. It gives the exit status for a command that has no other fault.
  std::function<Result<int>(const emul::ChipTiming&)> report_timing;
};

// Serves the command and its descendants until all have ended. Returns its exit status, or dies of
// the signal that it died of. The caller must have no other threads.
//
// Only one listener can exist, so under another launcher the command uses that one's devices.
Result<int> Run(const Settings& settings, const Options& options);

// Serves a child that opens a node and makes ioctls, as Run would with no options. Returns the kind
// of nodes that this took. Errors name the cause.
Result<NodeKind> TryLauncher();

// Fails if `settings` was given a value that the emulator behind `node` does not have.
Status CheckSettingsAgree(const Settings& settings, const DeviceNode& node);

}  // namespace trinity::launcher
