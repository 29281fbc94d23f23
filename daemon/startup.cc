#include "daemon/startup.h"

#include <sys/resource.h>

namespace trinity {

Result<Runtime> StartUp(const std::string& program, const Settings& settings,
                        trinity_emul_transport transport) {
  TRY(log::Open(program, settings.log_level, settings.log_dir));
  Runtime runtime{TRY(EventLoop::Create())};
  runtime.emulator = TRY(emul::Emulator::Create(*runtime.loop, settings, transport));
  return runtime;
}

void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace trinity
