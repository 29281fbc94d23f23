// What every transport does before it serves.
#pragma once

#include "emul/emulator.h"

namespace trinity {

struct Runtime {
  std::unique_ptr<EventLoop> loop;
  std::unique_ptr<emul::Emulator> emulator;
};

// Opens the log and makes the devices.
Result<Runtime> StartUp(const std::string& program, const Settings& settings,
                        trinity_emul_transport transport);

}  // namespace trinity
