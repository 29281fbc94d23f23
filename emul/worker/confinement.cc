#include "emul/worker/confinement.h"

#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <memory>
#include <optional>
#include <span>

#include "base/unique_fd.h"

namespace trinity::emul {
namespace {

// Memory, threads, time, and the descriptors that we have.
constexpr auto kComputing = std::to_array<const char*>({"brk",
                                                        "clock_gettime",
                                                        "clock_nanosleep",
                                                        "close",
                                                        "exit",
                                                        "exit_group",
                                                        "futex",
                                                        "getcpu",
                                                        "getpid",
                                                        "getrandom",
                                                        "gettid",
                                                        "gettimeofday",
                                                        "madvise",
                                                        "mmap",
                                                        "mprotect",
                                                        "mremap",
                                                        "munmap",
                                                        "nanosleep",
                                                        "poll",
                                                        "ppoll",
                                                        "pwrite64",
                                                        "read",
                                                        "recvmsg",
                                                        "restart_syscall",
                                                        "rseq",
                                                        "rt_sigaction",
                                                        "rt_sigprocmask",
                                                        "rt_sigreturn",
                                                        "sched_getaffinity",
                                                        "sched_setaffinity",
                                                        "sched_yield",
                                                        "sendmsg",
                                                        "set_robust_list",
                                                        "sigaltstack",
                                                        "write",
                                                        "writev"});

constexpr auto kRecording = std::to_array<const char*>(
    {"fchmod", "fcntl", "fstat", "getdents64", "mkdir", "mkdirat", "newfstatat", "openat", "rename",
     "renameat", "renameat2", "statx", "unlink", "unlinkat"});

constexpr auto kReachingOthers =
    std::to_array<const char*>({"kcmp", "pidfd_getfd", "pidfd_send_signal", "process_madvise",
                                "process_vm_readv", "process_vm_writev", "ptrace", "tkill"});

// Their first argument is the process.
constexpr auto kSignalling =
    std::to_array<const char*>({"kill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "tgkill"});

constexpr uint32_t kRefuse = SCMP_ACT_ERRNO(EPERM);

class SyscallFilter {
 public:
  explicit SyscallFilter(uint32_t otherwise) : context_(seccomp_init(otherwise), seccomp_release) {}

  void Add(uint32_t action, std::span<const char* const> names,
           std::optional<scmp_arg_cmp> condition = std::nullopt) {
    for (const char* name : names) {
      const int result =
          seccomp_rule_add_array(context_.get(), action, seccomp_syscall_resolve_name(name),
                                 condition ? 1 : 0, condition ? &*condition : nullptr);
      if (result != 0) error_ = -result;
    }
  }

  Status Load() const {
    // The speculation barriers that old kernels add by default slow the kernels down.
    seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_SSB, 1);
    seccomp_attr_set(context_.get(), SCMP_FLTATR_API_SYSRAWRC, 1);
    errno = error_ != 0 ? error_ : -seccomp_load(context_.get());
    if (errno != 0) return FailErrno("cannot confine a worker with seccomp");
    return {};
  }

 private:
  std::unique_ptr<void, decltype(&seccomp_release)> context_;
  int error_ = 0;
};

Status AllowOnlyOurBackends(bool uses_recordings) {
  SyscallFilter filter(kRefuse);
  filter.Add(SCMP_ACT_ALLOW, kComputing);
#ifdef TRINITY_SANITIZED
  // UBSan finds out whether an object can be read by writing it to a pipe.
  filter.Add(SCMP_ACT_ALLOW, std::array{"pipe", "pipe2"});
#endif
  filter.Add(SCMP_ACT_ALLOW, std::array{"ioctl"}, scmp_arg_cmp{1, SCMP_CMP_EQ, DMA_BUF_IOCTL_SYNC});
  if (uses_recordings) filter.Add(SCMP_ACT_ALLOW, kRecording);
  filter.Add(SCMP_ACT_ALLOW, kSignalling,
             scmp_arg_cmp{0, SCMP_CMP_EQ, static_cast<scmp_datum_t>(getpid())});
  // A filter cannot see the flags of clone3, but the C library falls back on clone.
  filter.Add(SCMP_ACT_ERRNO(ENOSYS), std::array{"clone3"});
  filter.Add(SCMP_ACT_ALLOW, std::array{"clone"},
             scmp_arg_cmp{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD});
  return filter.Load();
}

// For a back end whose needs are not known: allows all but what could harm other processes.
Status DenyReachingOthers() {
  SyscallFilter filter(SCMP_ACT_ALLOW);
  filter.Add(kRefuse, kReachingOthers);
  filter.Add(kRefuse, kSignalling,
             scmp_arg_cmp{0, SCMP_CMP_NE, static_cast<scmp_datum_t>(getpid())});
  return filter.Load();
}

// Does nothing on a kernel without Landlock.
Status KeepToFolders(const Settings& settings) {
  constexpr uint64_t kEverything = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
  constexpr uint64_t kRead = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
  constexpr uint64_t kWrite = kRead | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR |
                              LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE;
  const landlock_ruleset_attr handled{.handled_access_fs = kEverything};
  const UniqueFd rules(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  if (!rules) return {};
  for (const auto& [path, access] :
       {std::pair(settings.replay_dir, kRead), std::pair(settings.record_dir, kWrite)}) {
    // A missing folder gets no rule. Each run then fails with a message that names it.
    const UniqueFd folder(open(path.c_str(), O_PATH | O_CLOEXEC));
    const landlock_path_beneath_attr beneath{access, folder.get()};
    if (folder) {
      syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &beneath, 0);
    }
  }
  if (syscall(SYS_landlock_restrict_self, rules.get(), 0) != 0) {
    return FailErrno("cannot confine a worker with Landlock");
  }
  return {};
}

}  // namespace

RecordingFolders FindRecordingFolders(const Settings& settings) {
  const auto find = [&](const std::string& path) {
    struct stat info{};
    if (!path.empty() && TraitsOf(settings.backend).has_known_needs) stat(path.c_str(), &info);
    return Inode(info.st_dev, info.st_ino);
  };
  return {find(settings.record_dir), find(settings.replay_dir)};
}

Status Confine(const Settings& settings) {
  if (!TraitsOf(settings.backend).has_known_needs) return DenyReachingOthers();
  TRY(KeepToFolders(settings));
  return AllowOnlyOurBackends(!settings.record_dir.empty() || !settings.replay_dir.empty());
}

}  // namespace trinity::emul
