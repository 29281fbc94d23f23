#include "emul/settings.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <set>

#include "base/file.h"
#include "base/ini_file.h"
#include "base/text.h"
#include "emul/finding.h"

namespace trinity {
namespace {

using Text = std::string_view;

constexpr std::array<Text, 4> kBackendNames{"sim", "mrpsim", "null", "replay"};
constexpr std::array<Text, 2> kClockNames{"host", "device"};

// The parsers fail with a description of what they would accept.

template <uint32_t kMin, uint32_t kMax>
Result<uint32_t> ParseCount(Text text) {
  const auto count = ParseUnsigned(text);
  if (count < kMin || count > kMax) return Fail(EINVAL, "a number from {} to {}", kMin, kMax);
  return static_cast<uint32_t>(*count);
}

Result<uint64_t> ParseSize(Text text) {
  constexpr uint64_t kMaxSize = uint64_t{1} << 40;
  if (const auto bytes = ParseUnsigned(text); bytes && bytes <= kMaxSize) return *bytes;
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = ParseUnsigned(text.substr(0, digits));
  const std::string unit = Lowercase(Trim(text.substr(digits)));
  int shift = 0;
  for (const std::string prefix : {"k", "m", "g"}) {
    shift += 10;
    const bool matches = unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
    if (matches && count && count <= kMaxSize >> shift) return *count << shift;
  }
  return Fail(EINVAL, "a whole number of bytes, K, M or G, such as 256M, up to 1024G");
}

Result<double> ParseScale(Text text) {
  double scale = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), scale);
  if (error == std::errc() && end == text.end() && scale >= 0.001 && scale <= 1e6) return scale;
  return Fail(EINVAL, "a number from 0.001 to 1000000, with a point for any decimals");
}

Result<bool> ParseSwitch(Text text) {
  const std::string word = Lowercase(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return Fail(EINVAL, "true or false");
}

Result<std::string> ParseText(Text text) { return std::string(text); }

// A bare name is left to the dynamic linker's search.
Result<std::string> ParseLibrary(Text text) {
  return text.find('/') == Text::npos ? std::string(text) : ParsePath(text);
}

template <class Kind, const auto& kNames>
Result<Kind> ParseChoice(Text text) {
  const size_t index = std::ranges::find(kNames, Lowercase(text)) - kNames.begin();
  if (index < kNames.size()) return static_cast<Kind>(index);
  const std::string others = fmt::format("{}", fmt::join(kNames.begin(), kNames.end() - 1, ", "));
  return Fail(EINVAL, "{} or {}", others, kNames.back());
}

std::vector<Text> SplitAtCommas(Text text) {
  std::vector<Text> items;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    items.push_back(Trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return items;
}

Result<std::vector<std::string>> ParseKinds(Text text) {
  std::set<std::string> kinds;
  for (const Text item : SplitAtCommas(text)) {
    if (item.empty()) continue;
    const std::string& kind = *kinds.insert(Lowercase(item)).first;
    if (std::ranges::find(emul::kFindingKinds, kind) == emul::kFindingKinds.end()) {
      return Failure(
          Error{EINVAL, fmt::format("a list of {}", fmt::join(emul::kFindingKinds, ", "))});
    }
  }
  return std::vector(kinds.begin(), kinds.end());
}

Result<std::vector<uint32_t>> ParseTops(Text text) {
  std::vector<uint32_t> list;
  for (const Text item : SplitAtCommas(text)) {
    if (item != "2" && item != "8") return Fail(EINVAL, "2 or 8, or a list such as 8,2");
    list.push_back(item == "2" ? 2 : 8);
  }
  return list;
}

std::string Show(const auto& value) { return fmt::format("{}", value); }
std::string Show(BackendKind kind) { return std::string(BackendName(kind)); }
std::string Show(trinity_emul_driver kind) { return std::string(kDriverNames[kind]); }
std::string Show(ClockKind kind) { return std::string(kClockNames[static_cast<size_t>(kind)]); }
std::string Show(log::Level level) { return std::string(log::LevelName(level)); }
template <class T>
std::string Show(const std::vector<T>& list) {
  return fmt::format("{}", fmt::join(list, ","));
}

struct Key {
  Text name;
  const char* variable;
  Status (*assign)(Settings&, Text);
  std::string (*show)(const Settings&);
};

template <auto kMember, auto kParse>
constexpr Key MakeKey(Text name, const char* variable = nullptr) {
  return {name, variable,
          [](Settings& settings, Text text) -> Status {
            settings.*kMember = TRY(kParse(text));
            return {};
          },
          [](const Settings& settings) { return Show(settings.*kMember); }};
}

constexpr std::array kKeys{
    MakeKey<&Settings::num_threads, ParseCount<1, 1024>>("main.num_threads", "NE_NUM_THREADS"),
    MakeKey<&Settings::resv_mem_size, ParseSize>("main.resv_mem_size", "NE_RESV_MEM_SIZE"),
    MakeKey<&Settings::prefix_share, ParsePath>("main.prefix_share", "NE_PREFIX_SHARE"),
    MakeKey<&Settings::prefix_profile, ParsePath>("main.prefix_profile", "NE_PREFIX_PROFILE"),
    MakeKey<&Settings::log_dir, ParsePath>("debug.log_dir", "NE_LOG_DIR"),
    MakeKey<&Settings::log_level, log::ParseLevel>("debug.log_level", "NE_LOG_LEVEL"),
    MakeKey<&Settings::device_count, ParseCount<1, kMaxDevices>>("device.count"),
    MakeKey<&Settings::tops, ParseTops>("device.tops"),
    MakeKey<&Settings::backend, ParseChoice<BackendKind, kBackendNames>>("device.backend"),
    MakeKey<&Settings::timeout_scale, ParseScale>("device.timeout_scale"),
    MakeKey<&Settings::machine_file, ParsePath>("device.machine"),
    MakeKey<&Settings::driver, ParseChoice<trinity_emul_driver, kDriverNames>>("device.driver"),
    MakeKey<&Settings::clock, ParseChoice<ClockKind, kClockNames>>("device.clock"),
    MakeKey<&Settings::compute, ParseSwitch>("device.compute"),
    MakeKey<&Settings::hang_limit_ms, ParseCount<100, 86'400'000>>("device.hang_limit_ms"),
    MakeKey<&Settings::check, ParseSwitch>("device.check"),
    MakeKey<&Settings::check_ignore, ParseKinds>("device.check_ignore"),
    MakeKey<&Settings::fault_rules, ParseText>("fault.rules"),
    MakeKey<&Settings::mrpsim_library, ParseLibrary>("mrpsim.library"),
    MakeKey<&Settings::record_dir, ParsePath>("record.dir"),
    MakeKey<&Settings::replay_dir, ParsePath>("replay.dir"),
    MakeKey<&Settings::consume_profiles, ParseSwitch>("profile.consume"),
    MakeKey<&Settings::write_profile_files, ParseSwitch>("profile.write_files"),
};

Status Set(Settings& settings, Text source, Text name, Text value) {
  const std::string lower_name = Lowercase(Trim(name));
  const auto* key = std::ranges::find(kKeys, lower_name, &Key::name);
  if (key == kKeys.end()) {
    std::string known;
    for (const Key& each : kKeys) known += fmt::format(" {}", each.name);
    return Fail(EINVAL, "{}: unknown setting \"{}\"; the settings are{}", source, name, known);
  }
  if (const Status assigned = key->assign(settings, Trim(value)); !assigned) {
    return Fail(EINVAL, "{}: {} is \"{}\", but must be {}", source, key->name, value,
                assigned.error().reason);
  }
  settings.given.push_back(lower_name);
  return {};
}

Status CheckTogether(const Settings& settings) {
  if (settings.tops.size() != 1 && settings.tops.size() != settings.device_count) {
    return Fail(EINVAL, "device.tops lists {} devices, but device.count is {}",
                settings.tops.size(), settings.device_count);
  }
  if (settings.backend == BackendKind::kMrpsim && settings.mrpsim_library.empty()) {
    return Fail(EINVAL, "device.backend is mrpsim, so mrpsim.library must name its shared library");
  }
  if (settings.backend == BackendKind::kReplay && settings.replay_dir.empty()) {
    return Fail(EINVAL, "device.backend is replay, so replay.dir must name a recording");
  }
  if (settings.backend != BackendKind::kReplay && !settings.replay_dir.empty()) {
    return Fail(EINVAL, "replay.dir is set, so device.backend must be replay");
  }
  if (settings.backend != BackendKind::kSim && !settings.machine_file.empty()) {
    return Fail(EINVAL, "device.machine is for the timing model, so device.backend must be sim");
  }
  if (!settings.compute && !TraitsOf(settings.backend).estimates_beforehand) {
    return Fail(EINVAL, "device.compute is false, so device.backend must be sim");
  }
  if (!settings.compute && !settings.record_dir.empty()) {
    return Fail(EINVAL, "device.compute is false, so there are no results for record.dir");
  }
  return {};
}

}  // namespace

std::string_view BackendName(BackendKind kind) { return kBackendNames[static_cast<size_t>(kind)]; }

Result<Settings> LoadSettings(const SettingsFlags& flags) {
  Settings settings;
  if (!flags.config_file.empty()) {
    const auto entries = TRY(ReadIniFile(flags.config_file));
    for (const auto& [key, value] : entries) TRY(Set(settings, flags.config_file, key, value));
  }
  for (const Key& key : kKeys) {
    const char* value = key.variable != nullptr ? getenv(key.variable) : nullptr;
    if (value != nullptr && *value != '\0') TRY(Set(settings, key.variable, key.name, value));
  }
  for (const Text assignment : flags.assignments) {
    const size_t equals = assignment.find('=');
    if (equals == Text::npos) return Fail(EINVAL, "--set {}: write SECTION.KEY=VALUE", assignment);
    TRY(Set(settings, "--set", assignment.substr(0, equals), assignment.substr(equals + 1)));
  }
  if (settings.prefix_share.empty()) settings.prefix_share = BesideProgram(TRINITY_DATA_FROM_BIN);
  TRY(CheckTogether(settings));
  return settings;
}

Status CheckBackendLibrary(const Settings& settings) {
  const std::string& library = settings.mrpsim_library;
  if (settings.backend == BackendKind::kMrpsim && library.starts_with('/') &&
      access(library.c_str(), R_OK) != 0) {
    return FailErrno("mrpsim.library: cannot read {}", library);
  }
  return {};
}

Result<std::string> ShowSetting(const Settings& settings, std::string_view key) {
  const auto* found = std::ranges::find(kKeys, key, &Key::name);
  if (found == kKeys.end()) return Fail(EINVAL, "there is no setting {}", key);
  return found->show(settings);
}

void UpdateVariables(const Settings& settings) {
  for (const Key& key : kKeys) {
    const bool is_set = key.variable != nullptr && getenv(key.variable) != nullptr;
    if (is_set && !IsLogSetting(key.name)) setenv(key.variable, key.show(settings).c_str(), 1);
  }
}

std::vector<std::string> AsAssignments(const Settings& settings) {
  std::vector<std::string> assignments;
  assignments.reserve(kKeys.size());
  for (const Key& key : kKeys) {
    assignments.push_back(fmt::format("{}={}", key.name, key.show(settings)));
  }
  return assignments;
}

}  // namespace trinity
