#pragma once

#include <string>

#include "emul/settings.h"

namespace trinity::cli {

// Makes sure that DeviceNode::Open finds this emulator, with these settings: /dev/triv2-0 if that
// will do, or else devices inside this process. Returns a phrase that says which.
Result<std::string> EnsureEmulator(const SettingsFlags& flags);

}  // namespace trinity::cli
