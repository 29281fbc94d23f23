// What the daemon and the launcher both do before they serve.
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

// We hold a descriptor for each buffer in use, which can pass the usual soft limit of 1024.
void RaiseDescriptorLimit();

}  // namespace trinity
