/*
 * Preloaded into Arm programs under qemu-user, to carry the driver's ioctls past qemu; see
 * ioctl/carrier.h. It is linked against nothing, so it loads in any root: the three names below
 * come from whichever C library the program has.
 */
#include <stdarg.h>
#include <stddef.h>

#include "ioctl/carrier.h"

int* __errno_location(void);
char* getenv(const char* name);
extern char* program_invocation_short_name __attribute__((weak));

/* Only Arm has the calls, but the linter reads this file as the host's. */
#if defined(__aarch64__) || defined(__arm__)

enum {
  kDriverMagic = 0x88,
  kDmaBufSync = 0x40086200, /* which qemu does not know either */
  kPrctl = sizeof(void*) == 8 ? 167 : 172,
  kSetName = 15,
  kGetName = 16,
};

int ioctl(int fd, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  const uint32_t command = (uint32_t)request;
  const long result = (command >> 8 & 0xff) == kDriverMagic || command == kDmaBufSync
                          ? trinity_carry_ioctl(fd, command, argument)
                          : trinity_syscall(kTrinityIoctl, fd, (long)request, (long)argument, 0);
  if (result >= 0 || result < -4095) return (int)result;
  *__errno_location() = (int)-result;
  return -1;
}

/* What a 32-bit program calls if its time_t has 64 bits. */
int __ioctl_time64(int fd, unsigned long request, ...) __attribute__((alias("ioctl")));

/* AddressSanitizer refuses to start unless it is the first library, in case an earlier one replaces
 * malloc. We replace only ioctl. */
const char* __asan_default_options(void) { return "verify_asan_link_order=0"; }

static int starts_with(const char* text, const char* start) {
  while (*start != '\0' && *text == *start) ++text, ++start;
  return *start == '\0';
}

/* The log and the statistics should name the program, and not qemu. */
static void take_own_name(void) {
  char name[16];
  if (trinity_syscall(kPrctl, kGetName, (long)name, 0, 0) != 0) return;
  if (!starts_with(name, "qemu-") || &program_invocation_short_name == NULL) return;
  const char* own = program_invocation_short_name;
  if (own != NULL && *own != '\0') trinity_syscall(kPrctl, kSetName, (long)own, 0, 0);
}

/* Removes this library, which is the last entry, from LD_PRELOAD. A child that is a host program
 * would fail to load it and print an error. An Arm child gets it from its own qemu. */
static void leave_preload_list(void) {
  char* last = getenv("LD_PRELOAD");
  for (char* at = last; at != NULL && *at != '\0'; ++at) {
    if (*at == ':') last = at;
    if (starts_with(at, TRINITY_PRELOAD_NAME) && at[sizeof TRINITY_PRELOAD_NAME - 1] == '\0') {
      *last = '\0';
      return;
    }
  }
}

__attribute__((constructor)) static void start(void) {
  take_own_name();
  leave_preload_list();
}

#endif
