/* The emulator's commands for injecting faults. docs/faults.md describes them. */
#ifndef MISC_TRINITY_EMUL_FAULTS_H
#define MISC_TRINITY_EMUL_FAULTS_H

#include <misc/trinity.h>

#define TRINITY_EMUL_FAULTS_MAX 64
#define TRINITY_EMUL_ANY (-1)

enum trinity_emul_fault_action {
  TRINITY_EMUL_FAULT_ERRNO = 1, /* `amount` is the errno */
  TRINITY_EMUL_FAULT_DELAY,     /* `amount` is milliseconds */
  TRINITY_EMUL_FAULT_HANG,
  TRINITY_EMUL_FAULT_CORRUPT,
  TRINITY_EMUL_FAULT_RESET
};

enum trinity_emul_fault_trigger {
  TRINITY_EMUL_FAULT_ALWAYS = 0,
  TRINITY_EMUL_FAULT_NTH,   /* the call numbered `count`, from 1 */
  TRINITY_EMUL_FAULT_AFTER, /* every call after the first `count` */
  TRINITY_EMUL_FAULT_CHANCE /* each call, with `probability` */
};

struct trinity_emul_fault {
  __u32 command; /* one of the driver's */
  __u32 action;  /* enum trinity_emul_fault_action */
  __u32 amount;
  __u32 trigger; /* enum trinity_emul_fault_trigger */
  __u64 count;
  double probability;
  __u64 seed;
  __s32 device; /* or TRINITY_EMUL_ANY */
  /* The rest is filled in by the device. */
  __u32 id;
  __s64 uid; /* whose calls it applies to, or TRINITY_EMUL_ANY */
  __u64 calls;
  __u64 injected;
} __attribute__((packed));

struct trinity_emul_faults {
  __u32 num_rules;
  struct trinity_emul_fault rules[TRINITY_EMUL_FAULTS_MAX];
} __attribute__((packed));

#define TRINITY_IOCTL_EMUL_FAULT_ADD _IOWR(TRINITY_MAGIC, 207, struct trinity_emul_fault)
#define TRINITY_IOCTL_EMUL_FAULT_LIST _IOR(TRINITY_MAGIC, 208, struct trinity_emul_faults)
/* Takes a rule's id, or 0 for all. */
#define TRINITY_IOCTL_EMUL_FAULT_CLEAR _IOW(TRINITY_MAGIC, 209, __u32)

#endif /* MISC_TRINITY_EMUL_FAULTS_H */
