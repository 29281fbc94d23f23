#include "daemon/launcher/filter.h"

#include <linux/dma-buf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <misc/trinity.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include <vector>

#include "daemon/launcher/path_calls.h"
#include "daemon/processor.h"
#include "ioctl/carrier.h"

namespace trinity::launcher {
namespace {

// Written out because Debian 12's libseccomp can neither wait killably nor add descriptors.
using Program = std::vector<sock_filter>;

constexpr sock_filter kAllow{BPF_RET, 0, 0, SECCOMP_RET_ALLOW};
constexpr sock_filter kTrap{BPF_RET, 0, 0, SECCOMP_RET_USER_NOTIF};

sock_filter LoadWord(uint32_t offset) { return {BPF_LD | BPF_W | BPF_ABS, 0, 0, offset}; }

// `rules` apply if the word that was loaded last is `value`. They must end in a verdict.
void AddCase(Program& program, uint32_t value, const Program& rules) {
  program.push_back({BPF_JMP | BPF_JEQ, 0, static_cast<uint8_t>(rules.size()), value});
  program.insert(program.end(), rules.begin(), rules.end());
}

Program RulesForIoctl() {
  Program rules{LoadWord(offsetof(seccomp_data, args[1]))};
  AddCase(rules, DMA_BUF_IOCTL_SYNC, {kTrap});
  rules.push_back({BPF_ALU | BPF_AND, 0, 0, _IOC_TYPEMASK << _IOC_TYPESHIFT});
  AddCase(rules, TRINITY_MAGIC << _IOC_TYPESHIFT, {kTrap});
  rules.push_back(kAllow);
  return rules;
}

// The mark is the upper half of pwrite64's offset.
Program RulesForCarrier() {
  Program rules{LoadWord(offsetof(seccomp_data, args[3]) + sizeof(uint32_t))};
  AddCase(rules, TRINITY_CARRIER_MARK, {kTrap});
  rules.push_back(kAllow);
  return rules;
}

Program BuildProgram(bool trap_paths) {
  Program program{LoadWord(offsetof(seccomp_data, arch))};
  for (const bool is_32_bit : {false, true}) {
    const processor::Abi& abi = processor::AbiOf(is_32_bit);
    Program rules{LoadWord(offsetof(seccomp_data, nr))};
    AddCase(rules, abi.ioctl, RulesForIoctl());
    if (!is_32_bit) AddCase(rules, SYS_pwrite64, RulesForCarrier());
    for (const PathCall& call : PathCallsOf(is_32_bit)) {
      if (trap_paths) AddCase(rules, call.number, {kTrap});
    }
    rules.push_back(kAllow);
    AddCase(program, abi.audit_arch, rules);
  }
  program.push_back(kAllow);
  return program;
}

const char* Cause(int error) {
  switch (error) {
    case EBUSY:
      return "another program already listens to this process's system calls, as WSL2 does with "
             "mirrored networking and some containers do, and Linux allows only one";
    case EINVAL:
    case ENOSYS:
      return "this kernel has no seccomp user notification, as under gVisor or WSL1";
    default:
      return "the kernel or container must allow the seccomp call";
  }
}

UniqueFd Install(const sock_fprog& program, unsigned flags) {
  // The filter is no sandbox, so it need not slow the program with speculation barriers.
  flags |= SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  const auto install = [&] {
    return UniqueFd(
        static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program)));
  };
  UniqueFd listener = install();
  // no_new_privs disables setuid programs, so it is set only if the kernel requires it.
  if (listener || errno != EACCES || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return listener;
  return install();
}

// The kernel checks the flags before it looks for the call, so ENOENT means that it knows them.
bool CanReturnDescriptors(int listener) {
  seccomp_notif_addfd request{.flags = SECCOMP_ADDFD_FLAG_SEND,
                              .srcfd = static_cast<uint32_t>(listener)};
  return ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request) < 0 && errno == ENOENT;
}

}  // namespace

Result<Filter> InstallFilter(bool trap_paths) {
  Program rules = BuildProgram(trap_paths);
  const sock_fprog program{static_cast<uint16_t>(rules.size()), rules.data()};
  constexpr unsigned kWaitKillableRecv = 1U << 5;  // Ubuntu 22.04's headers predate it
  Filter filter{Install(program, kWaitKillableRecv)};
  if (!filter.listener && errno == EINVAL) filter = {Install(program, 0), true};
  if (!filter.listener) {
    const int error = errno;
    if (error == EMFILE || error == ENOMEM) return FailErrno("cannot install a seccomp filter");
    return Fail(error,
                "cannot install a seccomp filter ({}): {}. `triv2 infer`, `triv2 profile` and "
                "trinity-cuse.service need none",
                ErrnoName(error), Cause(error));
  }
  if (filter.interruptible && !CanReturnDescriptors(filter.listener.get())) {
    return Fail(ENOSYS, "seccomp cannot return a descriptor here; that needs Linux 5.14 or later");
  }
  return filter;
}

}  // namespace trinity::launcher
