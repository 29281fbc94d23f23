/* The ioctl interface of the TRIV2 driver. docs/ioctls.md describes each command. */
#ifndef MISC_TRINITY_H
#define MISC_TRINITY_H

#include <linux/ioctl.h>
#include <linux/types.h>
#include <sys/types.h>

/* The version word: device type, major, minor and extra, a byte each from the top. */
#define TRINITY_MASK_DEV 0xFF000000
#define TRINITY_MASK_MAJOR_VER 0x00FF0000
#define TRINITY_MASK_MINOR_VER 0x0000FF00
#define TRINITY_MASK_EXTRA_VER 0x000000FF
#define TRINITY_SHIFT_DEV 24
#define TRINITY_SHIFT_MAJOR_VER 16
#define TRINITY_SHIFT_MINOR_VER 8
#define TRINITY_SHIFT_EXTRA_VER 0

#define TRINITY_API_LEVEL 12
#define TRINITY_APP_NAME_MAX 16
#define TRINITY_APP_STAT_MAX 10
#define TRINITY_REQ_STAT_MAX 10

/* The segment table: descriptors from byte 0, and their offsets from TRIV2_SEGMENT_OFFSETS_AT. */
#define TRIV2_MAX_SEGMENTS 256
#define TRIV2_SEGMENT_OFFSETS_AT 2048
#define TRIV2_MAX_OPNAME 128

enum trinity_dev_type {
  TRINITY_DEV_UNKNOWN = 0,
  TRINITY_DEV_VISION,
  TRINITY_DEV_AUDIO,
  TRINITY_DEV_VISION2,
  TRINITY_DEV_VISION2_CUSE
};

enum trinity_state { TRINITY_STATE_UNKNOWN = -1, TRINITY_STATE_PAUSE, TRINITY_STATE_READY };

enum trinity_input_mode { TRINITY_INPUT_UNKNOWN = -1, TRINITY_INPUT_CPU, TRINITY_INPUT_HW };

enum trinity_output_mode {
  TRINITY_OUTPUT_UNKNOWN = -1,
  TRINITY_OUTPUT_CPU_INTR,
  TRINITY_OUTPUT_CPU_POLL,
  TRINITY_OUTPUT_HW
};

enum trinity_app_status {
  TRINITY_APP_STATUS_UNKNOWN = 0,
  TRINITY_APP_STATUS_ERROR,
  TRINITY_APP_STATUS_PENDING,
  TRINITY_APP_STATUS_STARTED,
  TRINITY_APP_STATUS_TERMINATED
};

enum trinity_req_status {
  TRINITY_REQ_STATUS_UNKNOWN = 0,
  TRINITY_REQ_STATUS_ERROR,
  TRINITY_REQ_STATUS_PENDING,
  TRINITY_REQ_STATUS_RUNNING,
  TRINITY_REQ_STATUS_FINISHED
};

enum trinity_req_priority {
  TRINITY_REQ_PRIORITY_LOW = 0,
  TRINITY_REQ_PRIORITY_MID,
  TRINITY_REQ_PRIORITY_HIGH
};

enum trinity_hwmem_type { TRINITY_HWMEM_DMA_CONT = 0, TRINITY_HWMEM_DMA_IOMMU };

/* Fields that hold an enumerator are plain integers, since a caller may put any value in them. */

struct trinity_ioctl_hwmem {
  __s32 type;    /* HWMEM_ALLOC: enum trinity_hwmem_type */
  __u64 size;    /* HWMEM_ALLOC: bytes */
  __s32 dbuf_fd; /* HWMEM_DEALLOC */
} __attribute__((packed));

struct trinity_ioctl_model {
  __u64 id; /* out */
  __s32 dbuf_fd;
  __u64 program_offset_addr;
  __u64 program_size;
  __u32 version;
  __s32 metadata_dbuf_fd;
  __s32 metadata_ext_dbuf_fd;
  __u64 metadata_ext_size;
  __u32 num_visa_insts;
} __attribute__((packed));

struct trinity_ioctl_input {
  __s32 dbuf_fd; /* the segment table */
  __u64 model_id;
  __s32 req_id;
  __s64 timeout_ms;
  __u32 priority; /* enum trinity_req_priority */
  __u32 num_segments;
  __s32 input_mode;  /* enum trinity_input_mode */
  __s32 output_mode; /* enum trinity_output_mode */
  __s32 hw_input_seg;
  __s32 hw_output_seg;
  union {
    __u32 task_handle;
    __u32 task_id;
  };
  __u32 subtask_idx;
} __attribute__((packed));

struct trinity_ioctl_stat_app {
  __s32 app_id;
  char name[TRINITY_APP_NAME_MAX];
  __s32 status; /* enum trinity_app_status */
  __u32 num_total_reqs;
  __u32 num_active_reqs;
  __u64 total_alloc_mem;
  __u64 total_freed_mem;
} __attribute__((packed));

struct trinity_ioctl_stat_apps {
  __u32 num_apps;
  struct trinity_ioctl_stat_app stat[TRINITY_APP_STAT_MAX];
} __attribute__((packed));

struct trinity_ioctl_stat_req {
  __s32 req_id;
  __u64 model_id;
  __u32 priority;   /* enum trinity_req_priority */
  __s32 status;     /* enum trinity_req_status */
  __u32 sched_time; /* milliseconds */
  __u32 infer_time; /* milliseconds */
} __attribute__((packed));

struct trinity_ioctl_stat_reqs {
  __s32 app_id; /* in and out; 0 selects the caller */
  __u32 num_reqs;
  struct trinity_ioctl_stat_req stat[TRINITY_REQ_STAT_MAX];
} __attribute__((packed));

struct trinity_ioctl_profile_meta {
  __s32 req_id; /* the only input */
  __s64 total_cycles;
  __u32 total_ops;
  __s64 input_footprint;
  __s64 output_footprint;
  __u32 profile_size;
} __attribute__((packed));

struct trinity_ioctl_profile_buff {
  __s32 req_id;
  __u32 profile_pos;
  __u32 profile_size;
  void* profile_buf; /* receives bytes of an array of struct triv2_op_profile */
} __attribute__((packed));

struct triv2_op_profile {
  char op_name[TRIV2_MAX_OPNAME];
  __s64 cycles;
  __s64 dram_read;
  __s64 dram_write;
  __s64 sram_read;
  __s64 sram_write;
  __s64 start_cycles;
  __s64 end_cycles;
  __u32 opcode;
  __s64 prog_seq;
  __s64 exec_seq;
  __u8 reserved[52];
} __attribute__((packed));

struct trinity_ioctl_idu {
  __s32 dbuf_cp_data;
  __s32 dbuf_cp_code;
  __s32 dbuf_dsp_data;
  __s32 dbuf_dsp_code;
} __attribute__((packed));

struct trinity_ioctl_fpga_memcpy {
  __s32 dbuf_fd;
  __u32 dbuf_off;
  void* user_addr;
  __u64 user_size;
} __attribute__((packed));

#define TRINITY_MAGIC 0x88

#define TRINITY_IOCTL_GET_VERSION _IOR(TRINITY_MAGIC, 1, __u32)
#define TRINITY_IOCTL_GET_API_LEVEL _IOR(TRINITY_MAGIC, 2, __u32)
#define TRINITY_IOCTL_GET_STATE _IOR(TRINITY_MAGIC, 3, __s32)
#define TRINITY_IOCTL_GET_TOPS _IOR(TRINITY_MAGIC, 4, __u32)
#define TRINITY_IOCTL_GET_DSPM _IOR(TRINITY_MAGIC, 5, __u32)
#define TRINITY_IOCTL_GET_NEXT_REQUEST _IOR(TRINITY_MAGIC, 6, __s32)
#define TRINITY_IOCTL_HWMEM_ALLOC _IOW(TRINITY_MAGIC, 21, struct trinity_ioctl_hwmem)
#define TRINITY_IOCTL_HWMEM_DEALLOC _IOW(TRINITY_MAGIC, 22, struct trinity_ioctl_hwmem)
#define TRINITY_IOCTL_REGISTER_MODEL _IOWR(TRINITY_MAGIC, 23, struct trinity_ioctl_model)
#define TRINITY_IOCTL_DEREGISTER_MODEL _IOW(TRINITY_MAGIC, 24, __u64)
#define TRINITY_IOCTL_RUN_INPUT _IOWR(TRINITY_MAGIC, 25, struct trinity_ioctl_input)
#define TRINITY_IOCTL_STOP_REQUESTS _IO(TRINITY_MAGIC, 26)
#define TRINITY_IOCTL_STOP_REQUEST _IOW(TRINITY_MAGIC, 27, __s32)
#define TRINITY_IOCTL_STAT_CURRENT_APP _IOR(TRINITY_MAGIC, 51, struct trinity_ioctl_stat_app)
#define TRINITY_IOCTL_STAT_APPS _IOR(TRINITY_MAGIC, 52, struct trinity_ioctl_stat_apps)
#define TRINITY_IOCTL_STAT_REQS _IOR(TRINITY_MAGIC, 53, struct trinity_ioctl_stat_reqs)
#define TRINITY_IOCTL_GET_PROFILE_META _IOWR(TRINITY_MAGIC, 54, struct trinity_ioctl_profile_meta)
#define TRINITY_IOCTL_GET_PROFILE_BUFF _IOWR(TRINITY_MAGIC, 55, struct trinity_ioctl_profile_buff)
#define TRINITY_IOCTL_IDU_SET _IOW(TRINITY_MAGIC, 56, struct trinity_ioctl_idu)
#define TRINITY_IOCTL_FPGA_MEMCPY _IOWR(TRINITY_MAGIC, 91, struct trinity_ioctl_fpga_memcpy)
#define TRINITY_IOCTL_RUN_INTERNAL_REQ _IOW(TRINITY_MAGIC, 92, dev_t)

#endif /* MISC_TRINITY_H */
