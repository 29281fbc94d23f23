#include "cli/embedded.h"

#include "base/program.h"
#include "daemon/in_process/in_process.h"
#include "daemon/launcher/launcher.h"

namespace trinity::cli {

Result<std::optional<std::string>> VisibleEmulator(const Settings& settings) {
  const Result<DeviceNode> node = DeviceNode::Open(0);
  const auto identity = node.and_then(&DeviceNode::Identify);
  if (!identity) return std::nullopt;
  const Status agree = launcher::CheckSettingsAgree(settings, *node);
  if (identity->transport == TRINITY_EMUL_LAUNCHER) {
    TRY(agree);
    return "the device of `triv2 run`";
  }
  if (!agree) return std::nullopt;
  return "the device of trinity-cuse";
}

Result<std::string> EnsureEmulator(const SettingsFlags& flags) {
  const Settings settings = TRY(LoadSettings(flags));
  if (const auto visible = TRY(VisibleEmulator(settings))) return *visible;
  RaiseDescriptorLimit();
  static std::unique_ptr<InProcessDevices> devices;
  devices = TRY(InProcessDevices::Start(settings));
  return kEmbeddedDevice;
}

}  // namespace trinity::cli
