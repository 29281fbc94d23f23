#include "python/native/device.h"

#include "base/text.h"
#include "cli/embedded.h"
#include "cli/json_output.h"
#include "emul/device/faults/rule_text.h"
#include "python/native/reply.h"

namespace trinity::python {

// DeviceNode::Open has one source of devices for the whole process. Here it has a source only
// under the process's lock, so that each Python device can have its own.

Result<std::shared_ptr<OpenDevice>> OpenDevice::Open(const Settings& settings, uint32_t number,
                                                     bool is_private) {
  auto device = std::make_shared<OpenDevice>();
  device->number_ = number;
  {
    const auto lock = LockProcess();
    std::optional<std::string> visible;
    if (!is_private) visible = TRY(cli::VisibleEmulator(settings));
    if (!visible) device->in_process_ = TRY(InProcessDevices::Start(settings));
    UseDeviceSource(nullptr);
    device->description_ = visible.value_or(cli::kEmbeddedDevice);
  }
  device->node_ = TRY(device->OpenNode());
  return device;
}

OpenDevice::~OpenDevice() {
  node_.reset();
  const auto lock = LockProcess();
  in_process_.reset();
}

Result<DeviceNode> OpenDevice::OpenNode() const {
  const auto lock = LockProcess();
  UseDeviceSource(in_process_.get());
  Result<DeviceNode> node = DeviceNode::Open(number_);
  UseDeviceSource(nullptr);
  TRY(node.and_then(&DeviceNode::Identify));
  return node;
}

// Gives the settings that any source has set, each as an assignment and a NUL. They mean the same
// in another folder, and without the file.
TRIV2_EXPORT Reply* triv2_resolve_settings(const char* config, const char* const* assignments) {
  return Answer([&]() -> Result<std::string> {
    const Settings settings = TRY(LoadSettings({config, StringsOf(assignments)}));
    std::string resolved;
    for (const std::string& key : settings.given) {
      resolved += key + '=' + TRY(ShowSetting(settings, key)) + '\0';
    }
    return resolved;
  });
}

TRIV2_EXPORT Reply* triv2_open_device(const char* const* assignments, uint32_t number,
                                      bool is_private) {
  return Answer([&]() -> Result<std::string> {
    const Settings settings = TRY(LoadSettings({"", StringsOf(assignments)}));
    return std::to_string(AddObject(TRY(OpenDevice::Open(settings, number, is_private))));
  });
}

TRIV2_EXPORT Reply* triv2_describe_device(uint64_t id) {
  return Answer([&]() -> Result<std::string> { return TRY(Find<OpenDevice>(id))->description(); });
}

TRIV2_EXPORT Reply* triv2_setting(uint64_t id, const char* key) {
  return Answer([&]() -> Result<std::string> {
    // A node could only say EINVAL of an unknown key.
    TRY(ShowSetting({}, key));
    trinity_emul_setting setting{};
    SetField(setting.key, key);
    TRY(TRY(Find<OpenDevice>(id))->node().Send(ioctls::kEmulSetting, setting));
    return std::string(FieldText(setting.value));
  });
}

// Gives the rule's id.
TRIV2_EXPORT Reply* triv2_add_fault(uint64_t id, const char* text) {
  return Answer([&]() -> Result<std::string> {
    trinity_emul_fault rule = TRY(emul::ParseRule(text));
    TRY(TRY(Find<OpenDevice>(id))->node().Send(ioctls::kEmulFaultAdd, rule));
    return std::to_string(rule.id);
  });
}

TRIV2_EXPORT Reply* triv2_clear_fault(uint64_t id, uint32_t rule_id) {
  return Answer([&]() -> Result<std::string> {
    TRY(TRY(Find<OpenDevice>(id))->node().Send(ioctls::kEmulFaultClear, rule_id));
    return "";
  });
}

TRIV2_EXPORT Reply* triv2_list_faults(uint64_t id) {
  return Answer([&]() -> Result<std::string> {
    const auto list = TRY(TRY(Find<OpenDevice>(id))->node().Query(ioctls::kEmulFaultList));
    cli::Json rules = cli::Json::array();
    for (const trinity_emul_fault& rule : std::span(list.rules, list.num_rules)) {
      rules.push_back(
          {{"rule", emul::FormatRule(rule)}, {"calls", +rule.calls}, {"injected", +rule.injected}});
    }
    return cli::JsonText(rules);
  });
}

}  // namespace trinity::python
