/*
 * qemu-user answers the ioctls that it does not know by itself, so no filter ever sees the
 * driver's. An Arm program therefore carries them to the launcher in a call that qemu passes on:
 *
 *   pwrite64(fd, &parcel, sizeof parcel, TRINITY_CARRIER_MARK << 32 | command)
 *
 * That offset is negative, so where no launcher listens the kernel refuses it and writes nothing.
 * This is C without a C library, for the sake of daemon/preload.
 */
#ifndef TRINITY_IOCTL_CARRIER_H
#define TRINITY_IOCTL_CARRIER_H

#include <stdint.h>

/* The mark's last digit is the parcel's version. It is linked into static programs, so every
 * version must stay supported. */
#define TRINITY_CARRIER_MARK 0xF7215201U

/* The name of an ELF note, by which a static program shows that it carries its own ioctls. */
#define TRINITY_CARRIER_NOTE "triv2-carrier"

struct trinity_parcel {
  /* qemu passes on the host's address of the parcel, so this tells how far apart the two are. */
  uint64_t own_address;
  uint64_t argument;
  uint64_t blocked_signals; /* the program's, since qemu has a mask of its own */
  uint64_t pointer_bytes;
};

#if defined(__aarch64__) || defined(__arm__)

/* These return as the kernel does: an error is a negative errno. */

#ifdef __aarch64__

enum { kTrinityIoctl = 29, kTrinityPwrite64 = 68, kTrinitySigprocmask = 135 };

static inline long trinity_syscall(long number, long a, long b, long c, uint64_t last) {
  register long x8 __asm__("x8") = number;
  register long x0 __asm__("x0") = a;
  register long x1 __asm__("x1") = b;
  register long x2 __asm__("x2") = c;
  register uint64_t x3 __asm__("x3") = last;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
}

#else

enum { kTrinityIoctl = 54, kTrinityPwrite64 = 181, kTrinitySigprocmask = 175 };

/* A fourth argument of 32 bits goes in r3, and one of 64 in r4 and r5. Thumb code may have its
 * frame pointer in r7, so the compiler cannot be asked for that. */
static inline long trinity_syscall(long number, long a, long b, long c, uint64_t last) {
  register long r0 __asm__("r0") = a;
  register long r1 __asm__("r1") = b;
  register long r2 __asm__("r2") = c;
  register uint32_t r3 __asm__("r3") = (uint32_t)last;
  register uint32_t r4 __asm__("r4") = (uint32_t)last;
  register uint32_t r5 __asm__("r5") = (uint32_t)(last >> 32);
  register long r6 __asm__("r6") = number;
  __asm__ volatile("mov ip, r7\n mov r7, r6\n svc 0\n mov r7, ip"
                   : "+r"(r0)
                   : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r6)
                   : "ip", "memory");
  return r0;
}

#endif

static inline long trinity_carry_ioctl(int fd, uint32_t command, void* argument) {
  struct trinity_parcel parcel = {(uintptr_t)&parcel, (uintptr_t)argument, 0, sizeof argument};
  trinity_syscall(kTrinitySigprocmask, 0, 0, (long)&parcel.blocked_signals,
                  sizeof parcel.blocked_signals);
  return trinity_syscall(kTrinityPwrite64, fd, (long)&parcel, sizeof parcel,
                         (uint64_t)TRINITY_CARRIER_MARK << 32 | command);
}

#endif

#endif /* TRINITY_IOCTL_CARRIER_H */
