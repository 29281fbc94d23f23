// Requests whose runs a test controls, through the scripted back end.
#pragma once

#include <future>

#include "tests/ioctl/script.h"
#include "tests/support/catch.h"
#include "tests/support/raw_client.h"
#include "tests/support/transports.h"

#define ON_SCRIPTED_EMULATOR(...)                                                              \
  ON_EMULATOR("device.backend=mrpsim",                                                         \
              "mrpsim.library=" + ::trinity::test::StagedPath("lib/libscripted_simulator.so"), \
              __VA_ARGS__)

namespace trinity::test {

class ScriptedJob : public RawJob {
 public:
  explicit ScriptedJob(const RawDevice& device, Script script = {}, size_t num_segments = 1)
      : RawJob(device, BytesOf(script), std::vector<uint64_t>(num_segments, 4096),
               TextBytes("the header")),
        device_(device) {}
  ~ScriptedJob() { stage().go = true; }

  Stage& stage() const { return segments[0].As<Stage>(); }

  // Makes the call on another thread, and returns once the device has the request.
  void Submit() {
    const uint32_t before = device_.Status().num_active_reqs;
    result_ = std::async(std::launch::async, [this] { return Run(); });
    REQUIRE(Eventually([&] { return device_.Status().num_active_reqs > before || answered(); }));
  }

  // The same, once it is running.
  void Start() {
    Submit();
    REQUIRE(Eventually([&] { return stage().starts > 0; }));
  }

  bool answered() const {
    return result_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }
  int Wait() { return result_.get(); }

  int Release() {
    stage().go = true;
    return Wait();
  }

 private:
  const RawDevice& device_;
  std::future<int> result_;
};

inline constexpr Script kWaits{Script::kWaitForGo};

inline trinity_ioctl_stat_reqs OwnRequests(const RawDevice& device) {
  return device.Get<trinity_ioctl_stat_reqs>(TRINITY_IOCTL_STAT_REQS);
}

inline trinity_ioctl_stat_app OwnStats(const RawDevice& device) {
  return device.Get<trinity_ioctl_stat_app>(TRINITY_IOCTL_STAT_CURRENT_APP);
}

inline int ProfileError(const RawDevice& device, int32_t req_id) {
  return device.Send(TRINITY_IOCTL_GET_PROFILE_META, trinity_ioctl_profile_meta{req_id});
}

inline std::string ProfilePath(const RawDevice& device, int32_t req_id) {
  return device.Get(TRINITY_IOCTL_EMUL_PROFILE_PATH, trinity_emul_profile_path{req_id}).path;
}

// Nothing is mapped in the first page. The in-process device can tell only null.
inline void* BadPointer() { return UsesInProcess() ? nullptr : std::bit_cast<void*>(uintptr_t{8}); }

}  // namespace trinity::test
