/* The types of libnpu-engine's API. docs/library.md describes their use. */
#ifndef NPU_ENGINE_TYPEDEF_H
#define NPU_ENGINE_TYPEDEF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_TENSORS 16
#define MAX_RANK 4
#define MAX_SEGMENTS 256
#define DATA_GRANULARITY 64

/* Model files store the values of data_layout and data_type. */
typedef enum {
  DATA_LAYOUT_NONE = 0, /* in a file, TRIV2; from a caller, NHWC */
  DATA_LAYOUT_NHWC,
  DATA_LAYOUT_NCHW,
  DATA_LAYOUT_TRIV, /* the older chip's */
  DATA_LAYOUT_TRIV2,
  DATA_LAYOUT_MODEL /* for callers: whatever the model has */
} data_layout;

typedef enum {
  DATA_TYPE_SRNPU = 0, /* the older chip's 8-bit type */
  DATA_TYPE_QASYMM8,   /* unsigned, with a scale and a zero point */
  DATA_TYPE_QSYMM16,   /* signed, with a scale */
  DATA_TYPE_INT8,
  DATA_TYPE_UINT8,
  DATA_TYPE_INT16,
  DATA_TYPE_UINT16,
  DATA_TYPE_INT32,
  DATA_TYPE_UINT32,
  DATA_TYPE_INT64,
  DATA_TYPE_UINT64,
  DATA_TYPE_FLOAT32,
  DATA_TYPE_FLOAT64,
  DATA_TYPE_MODEL /* for callers: whatever the model has */
} data_type;

typedef struct {
  data_layout layout;
  data_type type;
} tensor_data_info;

typedef struct {
  uint32_t num_info;
  tensor_data_info info[MAX_TENSORS];
} tensors_data_info;

/* The family is in the upper half, and the connection in the lower. */
typedef enum {
  NPUCOND_CONN_UNKNOWN = 0,
  NPUCOND_TRIV_CONN_SOCIP = 0x10002,
  NPUCOND_TRIV2_CONN_SOCIP = 0x20002,
  NPUCOND_TRIA_CONN_SOCIP = 0x30002,
  NPUCOND_TRIV24_CONN_SOCIP = 0x40002 /* another name for the TRIV2 devices */
} dev_type;

typedef enum { BUFFER_MAPPED = 0, BUFFER_DMABUF, BUFFER_FILE, BUFFER_UNDEFINED } buffer_types;

/* Only the members that `type` calls for are read. */
typedef struct {
  union {
    void* addr;           /* BUFFER_MAPPED; also set in a buffer from allocNPU_genericBuffer */
    const char* filepath; /* BUFFER_FILE */
  };
  int dmabuf;      /* BUFFER_DMABUF */
  uint64_t offset; /* BUFFER_DMABUF: where the data starts in it */
  uint64_t size;
  buffer_types type;
} generic_buffer;

typedef struct {
  uint32_t num_buffers;
  generic_buffer bufs[MAX_TENSORS];
} generic_buffers;

typedef generic_buffers input_buffers;
typedef generic_buffers output_buffers;

typedef enum { NPU_INFER_BLOCKING = 0, NPU_INFER_NON_BLOCKING } npu_infer_mode;

/* What runNPU_async does when requests of the handle are still waiting for their turn. */
typedef enum { NPUASYNC_DROP_OLD = 0, NPUASYNC_DROP_NEW, NPUASYNC_WAIT } npu_async_mode;

typedef void (*npuOutputNotify)(output_buffers* output, int req_id, void* data);

typedef enum { NPU_PRIORITY_LOW = 0, NPU_PRIORITY_MID, NPU_PRIORITY_HIGH } npu_priority;

typedef enum { NPU_INTERRUPT = 0, NPU_POLLING } npu_notimode;

typedef struct {
  uint32_t timeout_ms;
  npu_priority priority;
  npu_notimode notimode;
} npu_constraint;

#define npuConstraint npu_constraint

typedef enum { NPU_SCHEDULER_UNKNOWN = 0, NPU_SCHEDULER_SR, NPU_SCHEDULER_VD } npu_scheduler;

/* For NPU_SCHEDULER_VD, a pointer to an npumgr_param. */
typedef void* npu_scheduler_param;

typedef struct {
  uint32_t task_handle;
  uint32_t subtask_idx;
} npumgr_param;

typedef enum {
  NPUINPUT_STOP = 0,
  NPUINPUT_INTERNAL_CAM,
  NPUINPUT_I2S_MIC,
  NPUINPUT_HOST,
  NPUINPUT_HW_RECURRING
} npu_input_opmode;

typedef enum {
  NPU_LOG_NONE = 0,
  NPU_LOG_ERROR,
  NPU_LOG_WARN,
  NPU_LOG_INFO,
  NPU_LOG_END
} npu_loglevel;

typedef enum { NPU_UNKNOWN = 0, NPU_ERROR, NPU_READY } npu_status;

typedef enum {
  NPU_APP_STATUS_UNKNOWN = 0,
  NPU_APP_STATUS_ERROR,
  NPU_APP_STATUS_PENDING,
  NPU_APP_STATUS_STARTED,
  NPU_APP_STATUS_TERMINATED
} npu_app_status;

typedef enum {
  NPU_REQ_STATUS_UNKNOWN = 0,
  NPU_REQ_STATUS_ERROR,
  NPU_REQ_STATUS_PENDING,
  NPU_REQ_STATUS_RUNNING,
  NPU_REQ_STATUS_FINISHED
} npu_req_status;

#define NPU_APP_NAME_MAX 16

typedef struct {
  int app_id; /* the process id */
  char name[NPU_APP_NAME_MAX];
  npu_app_status status;
  uint32_t num_total_reqs;
  uint32_t num_active_reqs;
  uint64_t total_alloc_mem;
  uint64_t total_freed_mem;
} npu_stat_app;

typedef struct {
  uint32_t num;
  npu_stat_app* stat;
} npu_stat_apps;

typedef struct {
  int req_id;
  uint64_t model_id; /* the driver's id for the model, not the library's */
  npu_priority priority;
  npu_req_status status;
  uint32_t sched_time; /* milliseconds */
  uint32_t infer_time; /* milliseconds */
} npu_stat_req;

typedef struct {
  uint32_t num;
  npu_stat_req* stat;
} npu_stat_reqs;

#define NPU_OPNAME_MAX 128

/* The driver fills these in directly, so the layout is that of its 256-byte record. */
#pragma pack(push, 1)
typedef struct {
  char name[NPU_OPNAME_MAX];
  int64_t running_cycles;
  int64_t dram_read_bytes;
  int64_t dram_write_bytes;
  int64_t sram_read_bytes;
  int64_t sram_write_bytes;
  int64_t start_cycles;
  int64_t end_cycles;
  uint32_t visa_opcode;
  int64_t visa_prog_seq;
  int64_t visa_exec_seq;
  int64_t node_id; /* the source model's layer, or -1 */
  uint8_t reserved[44];
} npu_profile_layer;
#pragma pack(pop)

typedef struct {
  char* prof_path; /* the request's .rec file, or null if it has none */
  uint32_t num_layers;
  int64_t total_system_cycles;
  int64_t dram_input_footprint; /* bytes, or -1 if not known */
  int64_t dram_output_footprint;
  npu_profile_layer* layers;
} npu_profile;

typedef enum {
  PROFILE_LEVEL_EXT_META = 0, /* by layer if the model has layer tables, or else by instruction */
  PROFILE_LEVEL_VISA,
  PROFILE_LEVEL_LAYER,
  PROFILE_LEVEL_MAX
} profile_level_type;

typedef struct {
  profile_level_type level;
} npu_profile_opt;

#endif /* NPU_ENGINE_TYPEDEF_H */
