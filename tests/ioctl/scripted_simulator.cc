#include <linux/capability.h>
#include <sys/syscall.h>

#include <array>
#include <chrono>
#include <csignal>

#include "base/file.h"
#include "base/text.h"
#include "profile/rec_file.h"
#include "tests/ioctl/script.h"

namespace trinity::test {
namespace {

uint64_t PermittedCapabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> data{};
  if (syscall(SYS_capget, &header, data.data()) != 0) return UINT64_MAX;
  return uint64_t{data[1].permitted} << 32 | data[0].permitted;
}

void WriteProfile(const Script& script, const std::string& path) {
  profile::Profile profile{.total_cycles = int64_t{10} * script.num_records,
                           .instructions = {{.name = "SCRIPTED"}}};
  for (int64_t i = 0; i < script.num_records; ++i) {
    profile.records.push_back({.start = 10 * i, .end = 10 * i + 7});
  }
  Bytes rec = profile::EncodeRec(profile);
  if (script.action == Script::kTruncateProfile) rec.resize(rec.size() / 2);
  WriteFile(path, rec);
}

}  // namespace
}  // namespace trinity::test

// With C++ linkage, since libtriv2-sim.so covers C.
[[gnu::visibility("default")]] void run_triv2_emul(char* program, char** segments, char* metadata,
                                                   const char* cmd_path, const char* prof_path) {
  using namespace trinity;
  using test::Script;
  const Script script = *reinterpret_cast<Script*>(program);
  test::Stage& stage = *reinterpret_cast<test::Stage*>(segments[0]);
  stage.started_at_ns = std::chrono::steady_clock::now().time_since_epoch().count();
  stage.worker = getpid();
  stage.capabilities = test::PermittedCapabilities();
  size_t last = 0;
  while (last < 255 && segments[last + 1] != nullptr) ++last;
  SetField(stage.last_segment, last != 0 ? segments[last] : "");
  SetField(stage.header, metadata);
  SetField(stage.cmd_path, cmd_path);
  SetField(stage.prof_path, prof_path);
  SetField(stage.prefix_share, getenv("NE_PREFIX_SHARE"));
  ++stage.starts;

  while (script.action == Script::kWaitForGo && !stage.go) usleep(1000);
  if (script.action == Script::kCrash) {
    signal(SIGSEGV, SIG_DFL);  // a sanitizer would turn it into an exit
    raise(SIGSEGV);
  }
  if (script.action == Script::kExit) _exit(3);
  if (script.action != Script::kWriteNoProfile) {
    test::WriteProfile(script, prof_path + std::string(".rec"));
  }
}
