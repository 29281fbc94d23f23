// A stand-in is /dev/null under a node's name. It lets a program find and open the node with no
// help from us, so that `triv2 run` has to trap only its ioctls.
#pragma once

#include <misc/trinity.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <string>

#include "ioctl/system_ioctl.h"

namespace trinity {

inline const dev_t kNullDevice = makedev(1, 3);

// Follows links, as /dev/triv2 is one.
inline bool IsStandIn(const std::string& path) {
  struct stat info{};
  return TEMP_FAILURE_RETRY(stat(path.c_str(), &info)) == 0 && S_ISCHR(info.st_mode) &&
         info.st_rdev == kNullDevice;
}

// A launcher answers this on descriptor -1, where the kernel gives EBADF. No device hears of it.
// Only its number counts. It has an argument because valgrind warns of a command without one.
inline constexpr unsigned long kLauncherProbe = _IOW(TRINITY_MAGIC, 255, char);

inline bool IsUnderLauncher() {
  char unused = 0;
  return SystemIoctl(-1, kLauncherProbe, &unused) == 0;
}

}  // namespace trinity
