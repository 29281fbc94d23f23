// The system calls through which a program can find a node by name, and where their arguments are.
#pragma once

#include <sys/syscall.h>

#include <array>
#include <span>

#include "daemon/processor.h"

namespace trinity::launcher {

struct PathCall {
  enum class Kind {
    kOpen,
    kOpenHow,
    kStat,
    kStat64,
    kStatx,
    kStatfs,
    kAccess,
    kReadlink,
    kGetxattr,
    kListxattr
  };
  static constexpr int kNone = -1;

  long number;
  Kind kind;
  // Indices of arguments.
  int directory = kNone;
  int path = kNone;
  int flags = kNone;
  int detail = kNone;  // the buffer of a stat, or the mode of an access
};

// From Linux 6.13, with the same numbers on every processor.
inline constexpr long kSysGetxattrat = 464;
inline constexpr long kSysListxattrat = 465;

inline constexpr std::array kPathCalls{
    PathCall{SYS_openat, PathCall::Kind::kOpen, 0, 1, 2},
    PathCall{SYS_openat2, PathCall::Kind::kOpenHow, 0, 1, 2},
    PathCall{SYS_newfstatat, PathCall::Kind::kStat, 0, 1, 3, 2},
    PathCall{SYS_fstat, PathCall::Kind::kStat, 0, PathCall::kNone, PathCall::kNone, 1},
    PathCall{SYS_statx, PathCall::Kind::kStatx, 0, 1, 2, 4},
    PathCall{SYS_statfs, PathCall::Kind::kStatfs, PathCall::kNone, 0, PathCall::kNone, 1},
    PathCall{SYS_faccessat, PathCall::Kind::kAccess, 0, 1, PathCall::kNone, 2},
    PathCall{SYS_faccessat2, PathCall::Kind::kAccess, 0, 1, 3, 2},
    // realpath and `ls -l` take ENOENT from these to mean that the node is not there.
    PathCall{SYS_readlinkat, PathCall::Kind::kReadlink, 0, 1},
    PathCall{SYS_getxattr, PathCall::Kind::kGetxattr, PathCall::kNone, 0},
    PathCall{SYS_lgetxattr, PathCall::Kind::kGetxattr, PathCall::kNone, 0},
    PathCall{SYS_listxattr, PathCall::Kind::kListxattr, PathCall::kNone, 0},
    PathCall{SYS_llistxattr, PathCall::Kind::kListxattr, PathCall::kNone, 0},
    PathCall{kSysGetxattrat, PathCall::Kind::kGetxattr, 0, 1},
    PathCall{kSysListxattrat, PathCall::Kind::kListxattr, 0, 1},
#ifdef SYS_open  // newer processors have only the calls above
    PathCall{SYS_open, PathCall::Kind::kOpen, PathCall::kNone, 0, 1},
    PathCall{SYS_stat, PathCall::Kind::kStat, PathCall::kNone, 0, PathCall::kNone, 1},
    PathCall{SYS_lstat, PathCall::Kind::kStat, PathCall::kNone, 0, PathCall::kNone, 1},
    PathCall{SYS_access, PathCall::Kind::kAccess, PathCall::kNone, 0, PathCall::kNone, 1},
    PathCall{SYS_readlink, PathCall::Kind::kReadlink, PathCall::kNone, 0},
#endif
};

// Those of 32-bit programs, but for statfs. i386 and Arm agree on the oldest and the newest
// numbers.
inline constexpr std::array kPathCalls32{
    PathCall{processor::kPathCalls32.openat, PathCall::Kind::kOpen, 0, 1, 2},
    PathCall{processor::kPathCalls32.fstatat64, PathCall::Kind::kStat64, 0, 1, 3, 2},
    PathCall{processor::kPathCalls32.statx, PathCall::Kind::kStatx, 0, 1, 2, 4},
    PathCall{processor::kPathCalls32.faccessat, PathCall::Kind::kAccess, 0, 1, PathCall::kNone, 2},
    PathCall{processor::kPathCalls32.readlinkat, PathCall::Kind::kReadlink, 0, 1},
    PathCall{SYS_openat2, PathCall::Kind::kOpenHow, 0, 1, 2},
    PathCall{SYS_faccessat2, PathCall::Kind::kAccess, 0, 1, 3, 2},
    PathCall{kSysGetxattrat, PathCall::Kind::kGetxattr, 0, 1},
    PathCall{kSysListxattrat, PathCall::Kind::kListxattr, 0, 1},
    PathCall{5, PathCall::Kind::kOpen, PathCall::kNone, 0, 1},
    PathCall{33, PathCall::Kind::kAccess, PathCall::kNone, 0, PathCall::kNone, 1},
    PathCall{85, PathCall::Kind::kReadlink, PathCall::kNone, 0},
    PathCall{195, PathCall::Kind::kStat64, PathCall::kNone, 0, PathCall::kNone, 1},
    PathCall{196, PathCall::Kind::kStat64, PathCall::kNone, 0, PathCall::kNone, 1},
    PathCall{197, PathCall::Kind::kStat64, 0, PathCall::kNone, PathCall::kNone, 1},
    PathCall{229, PathCall::Kind::kGetxattr, PathCall::kNone, 0},
    PathCall{230, PathCall::Kind::kGetxattr, PathCall::kNone, 0},
    PathCall{232, PathCall::Kind::kListxattr, PathCall::kNone, 0},
    PathCall{233, PathCall::Kind::kListxattr, PathCall::kNone, 0},
};

constexpr std::span<const PathCall> PathCallsOf(bool is_32_bit) {
  return is_32_bit ? std::span<const PathCall>(kPathCalls32) : kPathCalls;
}

}  // namespace trinity::launcher
