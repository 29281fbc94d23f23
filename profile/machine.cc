#include "profile/machine.h"

#include <array>

#include "base/ini_file.h"
#include "base/text.h"

namespace trinity::profile {
namespace {

struct Figure {
  std::string_view key;
  uint32_t Machine::* member;
  uint32_t least;
  uint32_t most;
};

constexpr std::array kFigures{
    Figure{"clock_mhz", &Machine::clock_mhz, 1, 100'000},
    Figure{"mac_rows", &Machine::mac_rows, 1, 4096},
    Figure{"mac_columns", &Machine::mac_columns, 1, 4096},
    Figure{"dsp_lanes", &Machine::dsp_lanes, 1, 4096},
    Figure{"sram_bytes", &Machine::sram_bytes, 1024, 1U << 31},
    Figure{"dspm_bytes", &Machine::dspm_bytes, 1024, 1U << 31},
    Figure{"dram_bytes_per_cycle", &Machine::dram_bytes_per_cycle, 1, 65'536},
    Figure{"dma_latency_cycles", &Machine::dma_latency_cycles, 0, 1'000'000},
    Figure{"setup_cycles", &Machine::setup_cycles, 0, 1'000'000},
};

bool Allows(const Figure& figure, uint64_t value) {
  return value >= figure.least && value <= figure.most;
}

std::string Rule(const Figure& figure) {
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
  const auto* figure = std::ranges::find(kFigures, key, &Figure::key);
  if (figure == kFigures.end()) {
    std::string known = "name";
    for (const Figure& each : kFigures) known += fmt::format(", {}", each.key);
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
  for (const Figure& figure : kFigures) {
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
