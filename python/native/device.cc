#include "python/native/device.h"

#include "base/text.h"
#include "emul/device/faults/rule_text.h"
#include "python/native/reply.h"
#include "toolkit/json_text.h"

namespace trinity::python {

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
    toolkit::Emulator emulator =
        TRY(is_private ? toolkit::Emulator::Embed(settings) : toolkit::Emulator::Find(settings));
    DeviceNode node = TRY(emulator.Open(number));
    return std::to_string(
        AddObject(std::make_shared<OpenDevice>(std::move(emulator), std::move(node))));
  });
}

TRIV2_EXPORT Reply* triv2_describe_device(uint64_t id) {
  return Answer(
      [&]() -> Result<std::string> { return TRY(Find<OpenDevice>(id))->emulator.description(); });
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
    toolkit::Json rules = toolkit::Json::array();
    for (const trinity_emul_fault& rule : std::span(list.rules, list.num_rules)) {
      rules.push_back(
          {{"rule", emul::FormatRule(rule)}, {"calls", +rule.calls}, {"injected", +rule.injected}});
    }
    return toolkit::JsonText(rules);
  });
}

}  // namespace trinity::python
