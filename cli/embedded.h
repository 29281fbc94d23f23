#pragma once

#include <optional>
#include <string>

#include "emul/settings.h"

namespace trinity::cli {

inline constexpr const char* kEmbeddedDevice = "an embedded device";

// A phrase for /dev/triv2-0 if that is this emulator with these settings, or else none. Under
// `triv2 run`, other settings are an error.
Result<std::optional<std::string>> VisibleEmulator(const Settings& settings);

// Makes sure that DeviceNode::Open finds this emulator, with these settings: /dev/triv2-0 if that
// will do, or else devices inside this process. Returns a phrase that says which.
Result<std::string> EnsureEmulator(const SettingsFlags& flags);

}  // namespace trinity::cli
