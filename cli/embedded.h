#pragma once

#include <string>

#include "base/settings.h"

namespace trinity::cli {

// If /dev/triv2-0 is this emulator and agrees with the settings, returns a phrase that says which
// device that is. Otherwise runs this command line again under a launcher of its own, and exits as
// that does. So call it before reading any input or starting any thread.
Result<std::string> EnsureEmulator(const SettingsFlags& flags);

}  // namespace trinity::cli
