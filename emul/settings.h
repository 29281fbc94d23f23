// The emulator's settings. They come from the defaults, a file, the environment and flags; a later
// source wins.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.h"
#include "base/result.h"
#include "ioctl/ioctls.h"

namespace trinity {

enum class BackendKind : uint32_t { kSim, kMrpsim, kNull, kReplay };

std::string_view BackendName(BackendKind kind);

// What the rest of the emulator needs to know of a back end.
struct BackendTraits {
  // It can hand over a profile only by writing a file, whose path it must be given beforehand.
  bool writes_profile_file = false;
  // Its worker uses the processor only while the run advances, so a hang can be told from work.
  bool shows_progress = true;
  // We know which system calls and files it needs, so its worker can be denied all others.
  bool has_known_needs = true;
  // It can give a run's profile without computing the run.
  bool estimates_beforehand = false;
};

constexpr BackendTraits TraitsOf(BackendKind kind) {
  if (kind == BackendKind::kSim) return {.estimates_beforehand = true};
  if (kind != BackendKind::kMrpsim) return {};
  return {.writes_profile_file = true, .shows_progress = false, .has_known_needs = false};
}

enum class ClockKind : uint32_t { kHost, kDevice };

// In the order of trinity_emul_driver.
inline constexpr std::array<std::string_view, 3> kDriverNames{"lenient", "v1", "v2"};

// docs/settings.md describes each one.
struct Settings {
  // [main]
  uint32_t num_threads = 8;
  uint64_t resv_mem_size = 0;
  std::string prefix_share;
  std::string prefix_profile;
  // [debug]
  std::string log_dir;
  log::Level log_level = log::Level::kError;
  // [device]
  uint32_t device_count = 1;
  std::vector<uint32_t> tops{8};  // one figure for all devices, or one for each
  BackendKind backend = BackendKind::kSim;
  double timeout_scale = 1;
  std::string machine_file;
  trinity_emul_driver driver = TRINITY_EMUL_LENIENT;
  ClockKind clock = ClockKind::kHost;
  bool compute = true;
  uint32_t hang_limit_ms = 30000;
  bool check = false;
  std::vector<std::string> check_ignore;  // kinds of finding
  // [fault]
  std::string fault_rules;  // separated by spaces
  // [mrpsim]
  std::string mrpsim_library;
  // [record]
  std::string record_dir;
  // [replay]
  std::string replay_dir;
  // [profile]
  bool consume_profiles = false;
  bool write_profile_files = true;

  // The keys that some source has set, as "section.key".
  std::vector<std::string> given;

  uint32_t TopsOf(uint32_t device) const { return tops[tops.size() == 1 ? 0 : device]; }
  uint64_t MemoryLimit() const { return resv_mem_size != 0 ? resv_mem_size : uint64_t{4} << 30; }
};

// What `--config` and `--set` were given.
struct SettingsFlags {
  std::string config_file;
  std::vector<std::string> assignments;  // each "section.key=value"
};

// Fails with EINVAL on an unknown key or a bad value, and names it with its source.
Result<Settings> LoadSettings(const SettingsFlags& flags = {});

// Fails if the back end needs a library that is named by its path and cannot be read.
Status CheckBackendLibrary(const Settings& settings);

// A setting's value, spelt so that equal values are equal text. EINVAL for an unknown key.
Result<std::string> ShowSetting(const Settings& settings, std::string_view key);

// Whether it concerns the log, of which each process has its own.
inline bool IsLogSetting(std::string_view key) { return key.starts_with("debug."); }

// Rewrites those NE_ variables that are set to the values in `settings`, so that a child process
// gets the same values in any folder, also where a flag overrode a variable.
void UpdateVariables(const Settings& settings);

// Assignments that would load as these settings.
std::vector<std::string> AsAssignments(const Settings& settings);

}  // namespace trinity
