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
  TRINITY_EMUL_LEAK,
  TRINITY_EMUL_EARLY_READ,
  TRINITY_EMUL_FAILED_OUTPUT_READ,
  TRINITY_EMUL_UNWRITTEN_INPUT,
  TRINITY_EMUL_OVERRUN,
  TRINITY_EMUL_IGNORED_OUTPUT,
  TRINITY_EMUL_SATURATED_INPUT
};

enum trinity_emul_note_topic {
  TRINITY_EMUL_NOTE_OWN_BUFFER = 1, /* `fd` is the library's to free, so it is never a leak */
  TRINITY_EMUL_NOTE_BUFFER,         /* `call` gave the application `size` bytes of `fd` */
  TRINITY_EMUL_NOTE_MODEL,     /* `call` registered `model_id` as `subject`, with weights in `fd` */
  TRINITY_EMUL_NOTE_FINDING,   /* a mistake of this `kind`, with `req_id` and `fd` or `address` */
  TRINITY_EMUL_NOTE_OWN_MODEL, /* `model_id` is the library's to free, so it is never a leak */
  TRINITY_EMUL_NOTE_CLEANED,   /* the application gave back `fd`, which it had at `address` */
  TRINITY_EMUL_NOTE_RUN,       /* `call` submitted `req_id`, of `model_id`, with these `operands` */
  TRINITY_EMUL_NOTE_RUN_ENDED, /* the operands of `req_id` are the application's again */
  TRINITY_EMUL_NOTE_PROFILE,   /* `call` gave out the profile of `req_id`, at `address` */
  TRINITY_EMUL_NOTE_PROFILE_PUT /* the application gave back the profile at `address` */
};

#define TRINITY_EMUL_NOTE_OPERANDS_MAX 32
#define TRINITY_EMUL_NOTE_FRAMES_MAX 32

/* Bytes of the application's that a run uses. */
struct trinity_emul_operand {
  __s32 fd;    /* a buffer, or -1 for ordinary memory, which the device never reads */
  __u16 index; /* among the model's inputs or outputs */
  __u16 is_output;
  __u64 start; /* in the buffer, or an address */
  __u64 size;
} __attribute__((packed));

struct trinity_emul_frame {
  __u64 offset;    /* an address inside the instruction, as its module's ELF file counts them */
  __u32 module_at; /* where in `modules` that file's path starts */
} __attribute__((packed));

struct trinity_emul_note {
  __u32 topic; /* enum trinity_emul_note_topic */
  __u32 kind;  /* enum trinity_emul_finding_kind */
  __s32 fd;    /* a buffer, or -1 */
  __s32 req_id;
  __u64 model_id;
  __u64 address;
  __u64 size;
  __s32 tid; /* the thread that made the mistake and waits in a page fault, or 0 for the caller */
  __u32 is_blocking;
  char call[64];
  char subject[64]; /* findings of one kind, call and subject count as repeats */
  char message[256];
  char advice[256];
  __u32 num_operands;
  __u32 num_frames; /* of the application's stack, innermost first */
  struct trinity_emul_operand operands[TRINITY_EMUL_NOTE_OPERANDS_MAX];
  struct trinity_emul_frame frames[TRINITY_EMUL_NOTE_FRAMES_MAX];
  char modules[2048]; /* each path ends in a NUL */
} __attribute__((packed));

#define TRINITY_IOCTL_EMUL_NOTE _IOW(TRINITY_MAGIC, 221, struct trinity_emul_note)

#endif /* MISC_TRINITY_EMUL_CHECKS_H */
