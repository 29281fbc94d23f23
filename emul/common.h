#pragma once

#include "base/event_loop.h"
#include "base/settings.h"
#include "emul/backend/protocol.h"
#include "emul/faults/rule_book.h"
#include "emul/models.h"
#include "profile/counters/device_counters.h"
#include "profile/profile_map.h"
#include "profile/trace/session_trace.h"

namespace trinity::emul {

inline profile::ProfileFolder::Audience ProfileAudience(const Settings& settings,
                                                        trinity_emul_transport transport) {
  using enum profile::ProfileFolder::Audience;
  if (transport == TRINITY_EMUL_CUSE) return kAllUsers;
  // mRPsim writes its file by name.
  const bool needs_names = settings.backend == BackendKind::kMrpsim;
  return transport == TRINITY_EMUL_IN_PROCESS && !needs_names ? kThisProcess : kThisUser;
}

// What the devices of one emulator share.
struct Common {
  EventLoop& loop;
  const Settings settings;
  const trinity_emul_transport transport;
  // Passes the message to the workers of every device, since any may have mapped any buffer.
  const std::function<void(Forget)> tell_workers;

  // One of each for each device.
  std::vector<profile::Machine> machines;
  std::vector<profile::DeviceCounters> counters;
  std::optional<profile::SessionTrace> trace;

  CloseWatcher close_watcher{loop};
  Buffers buffers{
      close_watcher, settings.MemoryLimit(), [this] { tell_workers({Forget::What::kEverything}); },
      [this](uint32_t device, uint64_t bytes) { counters[device].SetMemoryUsed(bytes); }};
  Models models{buffers};
  RuleBook fault_rules{settings.device_count};
  profile::ProfileFolder profile_folder{settings.prefix_profile,
                                        ProfileAudience(settings, transport)};
  profile::ProfileMap profiles;
  uint32_t last_request_id = 0;
  uint64_t last_file_id = 0;
};

}  // namespace trinity::emul
