/*
 * What only the emulator has: commands from number 200, to which the driver answers ENOTTY.
 * docs/ioctls.md describes each one. A struct never changes; a new need gets a new command.
 */
#ifndef MISC_TRINITY_EMUL_H
#define MISC_TRINITY_EMUL_H

#include <errno.h>
#include <misc/trinity.h>

#define TRINITY_EMUL_SIGNATURE 0x4C554D4532565254ULL /* "TRV2EMUL" */
#define TRINITY_EMUL_PATH_MAX 4096
#define TRINITY_EMUL_LIST_MAX 128

/* How RUN_INPUT fails on a file for which EMUL_EXACT_ENDINGS is on. */
#define TRINITY_EMUL_ESTOPPED ENODATA /* it was stopped; the driver reports success */
#define TRINITY_EMUL_ENOSLOT EXFULL   /* no command slot was free; the driver says ECANCELED */

enum trinity_emul_transport {
  TRINITY_EMUL_CUSE = 1,
  TRINITY_EMUL_LAUNCHER,
  TRINITY_EMUL_IN_PROCESS
};

enum trinity_emul_control {
  TRINITY_EMUL_STOP = 1,
  TRINITY_EMUL_SUSPEND,
  TRINITY_EMUL_RESUME,
  TRINITY_EMUL_RESET,
  TRINITY_EMUL_LOAD, /* loads the built-in firmware, which a reset or IDU_SET has unloaded */
  TRINITY_EMUL_PROFILE_ON,
  TRINITY_EMUL_PROFILE_OFF
};

enum trinity_emul_driver { TRINITY_EMUL_LENIENT, TRINITY_EMUL_V1, TRINITY_EMUL_V2 };

struct trinity_emul_identity {
  __u64 signature; /* TRINITY_EMUL_SIGNATURE */
  char release[16];
  char backend[16];
  __u32 transport; /* enum trinity_emul_transport */
  __u32 device_index;
  __u32 device_count;
} __attribute__((packed));

struct trinity_emul_profile_path {
  __s32 req_id;                     /* in */
  char path[TRINITY_EMUL_PATH_MAX]; /* empty if the profile has no file */
} __attribute__((packed));

struct trinity_emul_status {
  __u8 firmware_loaded;
  __u8 suspended;
  __u64 memory_limit;
  __u64 memory_used;
  __u32 num_buffers;
  __u32 num_models;
  __u32 num_open_files;
  __u32 num_active_reqs;
} __attribute__((packed));

struct trinity_emul_req {
  __s32 app_id;
  struct trinity_ioctl_stat_req stat;
} __attribute__((packed));

/* Unlike STAT_APPS and STAT_REQS, this lists the newest records, and of every visible app. */
struct trinity_emul_activity {
  __u32 num_apps;
  __u32 num_reqs;
  struct trinity_ioctl_stat_app apps[TRINITY_EMUL_LIST_MAX];
  struct trinity_emul_req reqs[TRINITY_EMUL_LIST_MAX];
} __attribute__((packed));

struct trinity_emul_setting {
  char key[64];                      /* in: "section.key" */
  char value[TRINITY_EMUL_PATH_MAX]; /* out */
} __attribute__((packed));

/* The settings that a library adapts to. */
struct trinity_emul_manner {
  __u8 checks;       /* device.check */
  __u8 driver;       /* device.driver, as enum trinity_emul_driver */
  __u8 device_clock; /* whether device.clock is "device" */
} __attribute__((packed));

#define TRINITY_IOCTL_EMUL_IDENTITY _IOR(TRINITY_MAGIC, 200, struct trinity_emul_identity)
#define TRINITY_IOCTL_EMUL_IMPORT _IOW(TRINITY_MAGIC, 201, __s32)
#define TRINITY_IOCTL_EMUL_PROFILE_PATH _IOWR(TRINITY_MAGIC, 202, struct trinity_emul_profile_path)
#define TRINITY_IOCTL_EMUL_CONTROL _IOW(TRINITY_MAGIC, 203, __u32)
#define TRINITY_IOCTL_EMUL_STATUS _IOR(TRINITY_MAGIC, 204, struct trinity_emul_status)
#define TRINITY_IOCTL_EMUL_ACTIVITY _IOR(TRINITY_MAGIC, 205, struct trinity_emul_activity)
#define TRINITY_IOCTL_EMUL_SETTING _IOWR(TRINITY_MAGIC, 206, struct trinity_emul_setting)
#define TRINITY_IOCTL_EMUL_MANNER _IOR(TRINITY_MAGIC, 220, struct trinity_emul_manner)
#define TRINITY_IOCTL_EMUL_EXACT_ENDINGS _IOW(TRINITY_MAGIC, 222, __u32)
#define TRINITY_IOCTL_EMUL_CANCEL _IOW(TRINITY_MAGIC, 223, __s32)

#endif /* MISC_TRINITY_EMUL_H */
