#include "profile/machine.h"

#include "base/ini_file.h"
#include "base/text.h"

namespace trinity::profile {
namespace {

constexpr std::string_view kPlanMemory = "plan_memory";

bool Allows(const MachineFigure& figure, uint64_t value) {
  return value >= figure.least && value <= figure.most;
}

std::string Rule(const MachineFigure& figure) {
  return fmt::format("{} must be a whole number from {} to {}", figure.key, figure.least,
                     figure.most);
}

Status Assign(const IniEntry& entry, Machine& machine) {
  constexpr std::string_view kSection = "machine.";
  std::string_view key = entry.key;
  if (key.starts_with(kSection)) key.remove_prefix(kSection.size());
  if (key == "name") {
    if (entry.value.size() >= sizeof(machine.name)) {
      return Fail(EINVAL, "name must be shorter than {} bytes", sizeof(machine.name));
    }
    SetField(machine.name, entry.value);
    return {};
  }
  if (key == kPlanMemory && Trim(entry.value) != "1") {
    return Fail(EINVAL,
                "plan_memory is '{}', but the timing model always keeps tensors on the chip; "
                "remove that line",
                entry.value);
  }
  const auto* figure = std::ranges::find(kMachineFigures, key, &MachineFigure::key);
  if (figure == kMachineFigures.end()) {
    std::string known = "name";
    for (const MachineFigure& each : kMachineFigures) {
      if (each.key != kPlanMemory) known += fmt::format(", {}", each.key);
    }
    return Fail(EINVAL, "unknown key '{}'; [machine] has {}", entry.key, known);
  }
  const std::optional<uint64_t> value = ParseUnsigned(Trim(entry.value));
  if (!value || !Allows(*figure, *value)) {
    return Fail(EINVAL, "{}, not '{}'", Rule(*figure), entry.value);
  }
  machine.*figure->member = static_cast<uint32_t>(*value);
  return {};
}

}  // namespace

Status CheckMachine(const Machine& machine) {
  for (const MachineFigure& figure : kMachineFigures) {
    if (!Allows(figure, machine.*figure.member)) return Fail(EINVAL, "{}", Rule(figure));
  }
  return {};
}

Result<Machine> ReadMachineFile(const std::string& path, Machine base) {
  SetField(base.name, "custom");
  for (const IniEntry& entry : TRY(ReadIniFile(path))) {
    if (const Status assigned = Assign(entry, base); !assigned) {
      return Fail(EINVAL, "{}: {}", path, assigned.error().reason);
    }
  }
  return base;
}

}  // namespace trinity::profile
