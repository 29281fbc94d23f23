#include "cli/embedded.h"

#include "base/program.h"
#include "daemon/in_process/in_process.h"
#include "daemon/launcher/launcher.h"

namespace trinity::cli {

Result<std::string> EnsureEmulator(const SettingsFlags& flags) {
  const Settings settings = TRY(LoadSettings(flags));
  const Result<DeviceNode> node = DeviceNode::Open(0);
  if (const auto identity = node.and_then(&DeviceNode::Identify)) {
    const Status agree = launcher::CheckSettingsAgree(settings, *node);
    if (identity->transport == TRINITY_EMUL_LAUNCHER) {
      return agree.map([] { return std::string("the device of `triv2 run`"); });
    }
    if (agree) return "the device of trinity-cuse";
  }
  RaiseDescriptorLimit();
  static std::unique_ptr<InProcessDevices> devices;
  devices = TRY(InProcessDevices::Start(settings));
  return "an embedded device";
}

}  // namespace trinity::cli
