/*
 * libnpu-engine: the host library of the TRIV2 neural processor. docs/library.md is its manual.
 *
 * A function that returns int gives 0 or a negative errno unless its comment says otherwise, and
 * logs the cause of a failure. All of them may be called from any thread.
 */
#ifndef NPU_ENGINE_LIBNPUHOST_H
#define NPU_ENGINE_LIBNPUHOST_H

#include <errno.h>

#include "npubinfmt.h"
#include "typedef.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef void* npudev_h;

static const uint32_t default_timeout = 3000;
static const npu_priority default_priority = NPU_PRIORITY_MID;
static const npu_notimode default_notimode = NPU_INTERRUPT;

/* The level of the API, as pkg-config also reports it. Any pointer may be null. */
void getVersion(uint32_t* major, uint32_t* minor, uint32_t* extra);

/* Devices. Each handle has its own models, requests and buffers. */

/* Returns the count. */
int getnumNPUdeviceByType(dev_type type);
int getNPUdeviceByType(npudev_h* dev, dev_type type, uint32_t id);
/* Opens a device of at least `tops`. Successive calls take turns among those that qualify. */
int getNPUdeviceByTypeAny(npudev_h* dev, dev_type type, uint32_t tops);
/* Waits for the handle's non-blocking runs, then releases all that it holds. */
void putNPUdevice(npudev_h dev);

int getNPU_driverAPILevel(npudev_h dev, uint32_t* level);
int getNPU_tops(npudev_h dev, uint32_t* tops);
int getNPU_dspmSize(npudev_h dev, uint32_t* dspm);
/* The bytes that this process has allocated and freed on the device so far. */
int getNPU_memoryStatus(npudev_h dev, size_t* alloc_total, size_t* free_total);
/* `num_requests` counts the unfinished requests that have reached the device. */
int getNPU_deviceStatus(npudev_h dev, npu_status* status, uint32_t* num_requests);

/* The driver reports its ten oldest records. An `appid` of 0 means this process. */
int getNPU_statApps(npudev_h dev, npu_stat_apps* stat);
void putNPU_statApps(npu_stat_apps* stat);
int getNPU_statReqs(npudev_h dev, int appid, npu_stat_reqs* stat);
void putNPU_statReqs(npu_stat_reqs* stat);

/* Models. Their ids are positive, and unique in the process. */

/* Returns memory to free(), or null. With `need_extra` the extended metadata follows the header. */
npubin_meta* getNPUmodel_metadata(const char* model, bool need_extra);
int registerNPUmodel(npudev_h dev, generic_buffer* model, uint32_t* model_id);
/* Runs read the program and the weights from these device buffers, as they are at the time. */
int registerNPUmodel_ext(npudev_h dev, generic_buffer* model, generic_buffer* program,
                         generic_buffer* weight, uint32_t* model_id);
int unregisterNPUmodel(npudev_h dev, uint32_t model_id);
int unregisterNPUmodel_all(npudev_h dev);

/* The layouts and types of the caller's buffers, for runs that give none of their own. */
int setNPU_dataInfo(npudev_h dev, uint32_t model_id, tensors_data_info* info_in,
                    tensors_data_info* info_out);
int setNPU_constraint(npudev_h dev, uint32_t model_id, npu_constraint constraint);
/* The bytes of a caller's buffer, in the layout and type of setNPU_dataInfo. */
int getNPUmodel_inputTensorSize(npudev_h dev, uint32_t model_id, uint32_t index, uint32_t* size);
int getNPUmodel_outputTensorSize(npudev_h dev, uint32_t model_id, uint32_t index, uint32_t* size);

/* Device memory, which runs use without a copy. Set `size` and `type`; these fill in the rest. */

int allocNPU_genericBuffer(npudev_h dev, generic_buffer* buffer);
int cleanNPU_genericBuffer(npudev_h dev, generic_buffer* buffer);
int allocNPU_genericBuffers(npudev_h dev, generic_buffers* buffers);
int cleanNPU_genericBuffers(npudev_h dev, generic_buffers* buffers);

/* Other names for those four. */
int allocNPU_modelBuffer(npudev_h dev, generic_buffer* buffer);
int cleanNPU_modelBuffer(npudev_h dev, generic_buffer* buffer);
int allocNPU_inputBuffer(npudev_h dev, generic_buffer* buffer);
int cleanNPU_inputBuffer(npudev_h dev, generic_buffer* buffer);
int allocNPU_inputBuffers(npudev_h dev, input_buffers* buffers);
int cleanNPU_inputBuffers(npudev_h dev, input_buffers* buffers);

/*
 * Requests. If `output` describes buffers, the results go there. If it is zeroed, the library
 * gives each run new ones from malloc, which the caller or the callback frees.
 */

int createNPU_request(npudev_h dev, uint32_t model_id, int* req_id);
int removeNPU_request(npudev_h dev, int req_id);
int getNPU_requestModel(npudev_h dev, int req_id, uint32_t* model_id);
/* Copies the four structures, not the tensors. Either info may be null. */
int setNPU_requestData(npudev_h dev, int req_id, input_buffers* input, tensors_data_info* in_info,
                       output_buffers* output, tensors_data_info* out_info);
/* After a non-blocking run that failed, the callback's `num_buffers` is 0. */
int setNPU_requestCallback(npudev_h dev, int req_id, npuOutputNotify cb, void* data);
int setNPU_requestMode(npudev_h dev, int req_id, npu_infer_mode mode);
int setNPU_requestConstraint(npudev_h dev, int req_id, npu_constraint constraint);
/* NPU_SCHEDULER_VD needs another kernel module, and gives -ENOTSUP. */
int setNPU_requestScheduler(npudev_h dev, int req_id, npu_scheduler sched,
                            npu_scheduler_param sched_param);
/* Blocks until the outputs are ready, unless the mode is NPU_INFER_NON_BLOCKING. */
int submitNPU_request(npudev_h dev, int req_id);
/* Needs another kernel module, and gives -ENOTSUP. */
int submitNPU_requestKernel(npudev_h dev, int req_id);

/* Runs in one call. These return the request's id, for getNPU_profile; nothing needs removing. */

int runNPU_model(npudev_h dev, uint32_t model_id, npu_infer_mode mode, const input_buffers* input,
                 output_buffers* output, npuOutputNotify cb, void* data);
int runNPU_sync(npudev_h dev, uint32_t model_id, const input_buffers* input,
                output_buffers* output);
/* `sequence`, if not null, receives the request's id before the callback can run. */
int runNPU_async(npudev_h dev, uint32_t model_id, const input_buffers* input, npuOutputNotify cb,
                 uint64_t* sequence, void* data, npu_async_mode mode);
/* With NPUINPUT_HW_RECURRING, has the device repeat the model until stopNPU_internalInput. */
int runNPU_internalInput(npudev_h dev, uint32_t model_id, npu_input_opmode opmode,
                         const char* hw_dev);
int stopNPU_internalInput(npudev_h dev, int req_id);

/* Profiles. Each run's can be fetched once, while it is among the last 32 of this process. */

int getNPU_profile(npudev_h dev, int req_id, npu_profile* profile);
int getNPU_profile_opt(npudev_h dev, int req_id, npu_profile_opt opt, npu_profile* profile);
void putNPU_profile(npu_profile* profile);

/* Adds a line to the library's log. */
void writeNPU_log(npu_loglevel level, const char* tag, const char* format, ...)
    __attribute__((format(printf, 3, 4)));

#define writeNPU_logError(tag, ...) writeNPU_log(NPU_LOG_ERROR, tag, __VA_ARGS__)
#define writeNPU_logWarn(tag, ...) writeNPU_log(NPU_LOG_WARN, tag, __VA_ARGS__)
#define writeNPU_logInfo(tag, ...) writeNPU_log(NPU_LOG_INFO, tag, __VA_ARGS__)

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* NPU_ENGINE_LIBNPUHOST_H */
