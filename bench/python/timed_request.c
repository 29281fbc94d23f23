/* The C side of run_cost.py: a request through libnpu-engine in its fastest way, on device buffers.
 * It is timed here, so that the call from Python is not counted against it. */
#include <libnpuhost.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static npudev_h device;
static uint32_t model_id;
static input_buffers inputs;
static output_buffers outputs;

/* Takes a model with one input. Returns 0 on success. */
int prepare(const char* path, const void* input) {
  npubin_meta* meta = getNPUmodel_metadata(path, false);
  if (meta == NULL) return 1;
  generic_buffer file = {.filepath = path, .size = meta->size, .type = BUFFER_FILE};
  inputs.num_buffers = 1;
  outputs.num_buffers = meta->output_seg_num;
  free(meta);
  if (getNPUdeviceByType(&device, NPUCOND_TRIV2_CONN_SOCIP, 0) != 0) return 1;
  if (registerNPUmodel(device, &file, &model_id) != 0) return 1;
  uint32_t size = 0;
  if (getNPUmodel_inputTensorSize(device, model_id, 0, &size) != 0) return 1;
  inputs.bufs[0] = (generic_buffer){.size = size, .type = BUFFER_MAPPED};
  for (uint32_t i = 0; i < outputs.num_buffers; ++i) {
    if (getNPUmodel_outputTensorSize(device, model_id, i, &size) != 0) return 1;
    outputs.bufs[i] = (generic_buffer){.size = size, .type = BUFFER_MAPPED};
  }
  if (allocNPU_genericBuffers(device, &inputs) != 0) return 1;
  memcpy(inputs.bufs[0].addr, input, inputs.bufs[0].size);
  return allocNPU_genericBuffers(device, &outputs);
}

/* Returns the seconds that one request took, or -1. */
double request(void) {
  struct timespec start;
  struct timespec end;
  int id = 0;
  clock_gettime(CLOCK_MONOTONIC, &start);
  if (createNPU_request(device, model_id, &id) != 0 ||
      setNPU_requestData(device, id, &inputs, NULL, &outputs, NULL) != 0 ||
      submitNPU_request(device, id) != 0 || removeNPU_request(device, id) != 0) {
    return -1;
  }
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (double)(end.tv_sec - start.tv_sec) + ((double)(end.tv_nsec - start.tv_nsec) / 1e9);
}
