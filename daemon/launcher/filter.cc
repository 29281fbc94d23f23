#include "daemon/launcher/filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <misc/trinity.h>
#include <sys/prctl.h>

#include <vector>

#include "daemon/launcher/path_calls.h"
#include "daemon/processor.h"

namespace trinity::launcher {
namespace {

// Written out because Debian 12's libseccomp can neither wait killably nor add descriptors.
std::vector<sock_filter> BuildProgram(bool trap_paths) {
  const auto load = [](uint32_t offset) {
    return sock_filter{BPF_LD | BPF_W | BPF_ABS, 0, 0, offset};
  };
  const auto skip_one_if = [](uint32_t value) {
    return sock_filter{BPF_JMP | BPF_JEQ, 1, 0, value};
  };
  const auto skip_one_unless = [](uint32_t value) {
    return sock_filter{BPF_JMP | BPF_JEQ, 0, 1, value};
  };
  constexpr sock_filter kAllow{BPF_RET, 0, 0, SECCOMP_RET_ALLOW};
  constexpr sock_filter kTrap{BPF_RET, 0, 0, SECCOMP_RET_USER_NOTIF};

  std::vector<sock_filter> program{load(offsetof(seccomp_data, arch)),
                                   skip_one_if(processor::kAuditArch), kAllow,
                                   load(offsetof(seccomp_data, nr))};
  for (const PathCall& call : kPathCalls) {
    if (trap_paths) program.insert(program.end(), {skip_one_unless(call.number), kTrap});
  }
  program.insert(program.end(),
                 {skip_one_if(SYS_ioctl), kAllow, load(offsetof(seccomp_data, args[1])),
                  sock_filter{BPF_ALU | BPF_AND, 0, 0, _IOC_TYPEMASK << _IOC_TYPESHIFT},
                  skip_one_unless(TRINITY_MAGIC << _IOC_TYPESHIFT), kTrap, kAllow});
  return program;
}

const char* Remedy(int error) {
  switch (error) {
    case EBUSY:
      return "something else already listens to this process's calls, as WSL2 does with mirrored "
             "networking; run outside it, or use trinity-cuse.service";
    case EINVAL:
      return "the launcher needs Linux 5.19 or later";
    default:
      return "the kernel or container must allow the seccomp call; or use trinity-cuse.service";
  }
}

}  // namespace

Result<UniqueFd> InstallFilter(bool trap_paths) {
  std::vector<sock_filter> program = BuildProgram(trap_paths);
  const sock_fprog description{static_cast<uint16_t>(program.size()), program.data()};
  // Waiting killably, a call that we have received cannot be interrupted and so run twice.
  // The filter is no sandbox, so it need not slow the program with speculation barriers either.
  constexpr unsigned kFlags = SECCOMP_FILTER_FLAG_NEW_LISTENER |
                              SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV |
                              SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return FailErrno("cannot set no_new_privs");
  UniqueFd listener(
      static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, kFlags, &description)));
  if (listener) return listener;
  const int error = errno;
  return Fail(error, "cannot install a seccomp filter ({}): {}", ErrnoName(error), Remedy(error));
}

}  // namespace trinity::launcher
