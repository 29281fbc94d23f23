/*
 * How a library tells the checks of `triv2 run --check` what its ioctls mean to the application,
 * and what mistakes it has seen itself. docs/checks.md describes them.
 */
#ifndef MISC_TRINITY_EMUL_CHECKS_H
#define MISC_TRINITY_EMUL_CHECKS_H

#include <misc/trinity_emul.h>

enum trinity_emul_finding_kind {
  TRINITY_EMUL_USE_AFTER_FREE,
  TRINITY_EMUL_DOUBLE_FREE,
  TRINITY_EMUL_CHANGED_IN_FLIGHT,
  TRINITY_EMUL_SHARED_IN_FLIGHT,
  TRINITY_EMUL_SHORT_BUFFER,
  TRINITY_EMUL_DUPLICATE_REQUEST_ID,
  TRINITY_EMUL_LEAK
};

enum trinity_emul_note_topic {
  TRINITY_EMUL_NOTE_OWN_BUFFER = 1, /* `fd` is the library's to free, so it is never a leak */
  TRINITY_EMUL_NOTE_BUFFER,         /* `call` allocated `fd` for the application */
  TRINITY_EMUL_NOTE_MODEL,    /* `call` registered `model_id` as `subject`, with weights in `fd` */
  TRINITY_EMUL_NOTE_FINDING,  /* `call` made a mistake of this `kind`, with `fd` and `req_id` */
  TRINITY_EMUL_NOTE_OWN_MODEL /* `model_id` is the library's to free, so it is never a leak */
};

struct trinity_emul_note {
  __u32 topic; /* enum trinity_emul_note_topic */
  __u32 kind;  /* enum trinity_emul_finding_kind */
  __s32 fd;    /* a buffer, or -1 */
  __s32 req_id;
  __u64 model_id;
  char call[64];
  char subject[64]; /* findings of one kind, call and subject count as repeats */
  char message[256];
  char advice[256];
} __attribute__((packed));

#define TRINITY_IOCTL_EMUL_NOTE _IOW(TRINITY_MAGIC, 221, struct trinity_emul_note)

#endif /* MISC_TRINITY_EMUL_CHECKS_H */
