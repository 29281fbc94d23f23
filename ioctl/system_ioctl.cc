#include "ioctl/system_ioctl.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>

#include "ioctl/carrier.h"
#include "ioctl/stand_in.h"

namespace trinity {

#if defined(__aarch64__) || defined(__arm__)

// It is an ELF note because neither the linker nor strip removes those.
asm(".pushsection .note.triv2, \"a\", %note\n"
    ".balign 4\n"
    ".long 2f - 1f, 0, 1\n"
    "1: .asciz \"" TRINITY_CARRIER_NOTE
    "\"\n"
    "2: .balign 4\n"
    ".popsection");

namespace {

int Carry(int fd, unsigned long command, void* argument) {
  const long result = trinity_carry_ioctl(fd, command, argument);
  if (result >= 0) return static_cast<int>(result);
  errno = static_cast<int>(-result);
  return -1;
}

// Ioctls need carrying only under qemu-user, with a launcher, and without the preloaded library.
bool MustCarry() {
  char unused = 0;
  static const bool must = TEMP_FAILURE_RETRY(ioctl(-1, kLauncherProbe, &unused)) != 0 &&
                           TEMP_FAILURE_RETRY(Carry(-1, kLauncherProbe, &unused)) == 0;
  return must;
}

}  // namespace

int SystemIoctl(int fd, unsigned long command, void* argument) {
  return static_cast<int>(TEMP_FAILURE_RETRY(MustCarry() ? Carry(fd, command, argument)
                                                         : ioctl(fd, command, argument)));
}

#else

int SystemIoctl(int fd, unsigned long command, void* argument) {
  return static_cast<int>(TEMP_FAILURE_RETRY(ioctl(fd, command, argument)));
}

#endif

}  // namespace trinity
