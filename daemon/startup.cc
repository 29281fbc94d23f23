#include "daemon/startup.h"

namespace trinity {

Result<Runtime> StartUp(const std::string& program, const Settings& settings,
                        trinity_emul_transport transport) {
  TRY(log::Open(program, settings.log_level, settings.log_dir));
  Runtime runtime{TRY(EventLoop::Create())};
  runtime.emulator = TRY(emul::Emulator::Create(*runtime.loop, settings, transport));
  return runtime;
}

}  // namespace trinity
