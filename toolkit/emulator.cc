#include "toolkit/emulator.h"

#include "base/program.h"
#include "daemon/in_process/in_process.h"
#include "daemon/launcher/launcher.h"

namespace trinity::toolkit {

Result<Emulator> Emulator::Find(const Settings& settings) {
  const Result<DeviceNode> node = DeviceNode::Open(0);
  const auto identity = node.and_then(&DeviceNode::Identify);
  if (!identity) return Embed(settings);
  const Status agree = launcher::CheckSettingsAgree(settings, *node);
  if (identity->transport == TRINITY_EMUL_LAUNCHER) {
    TRY(agree);
    return Emulator("the device of `triv2 run`");
  }
  if (!agree) return Embed(settings);
  return Emulator("the device of trinity-cuse");
}

Result<Emulator> Emulator::Embed(const Settings& settings) {
  RaiseDescriptorLimit();
  std::unique_ptr<DeviceSource> devices = TRY(InProcessDevices::Start(settings));
  return Emulator("an embedded device", std::move(devices));
}

Result<DeviceNode> Emulator::Open(uint32_t number) const {
  Result<DeviceNode> node =
      embedded_ ? DeviceNode::Open(*embedded_, number) : DeviceNode::Open(number);
  TRY(node.and_then(&DeviceNode::Identify));
  return node;
}

}  // namespace trinity::toolkit
