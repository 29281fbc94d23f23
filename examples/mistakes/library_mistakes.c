/* The mistakes that `triv2 run --check` finds in users of libnpu-engine, each beside its
 * correction. "finding" marks the line that a finding leads to, and "before" the line that it leads
 * to where a touch of memory is seen only afterwards.
 *
 *   cc -g library_mistakes.c $(pkg-config --cflags --libs npu-engine) -o library_mistakes
 *   triv2 run --check -- ./library_mistakes shapes.tvn early-read [fixed]
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <libnpuhost.h>
#include <misc/trinity_emul.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#define MUST(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))

static npudev_h dev;
static uint32_t model;
static uint32_t frame_size;
static input_buffers input;
static output_buffers output;
static volatile char score;

static generic_buffers allocate(uint32_t size) {
  generic_buffers buffers = {1, {{.size = size, .type = BUFFER_MAPPED}}};
  MUST(allocNPU_genericBuffers(dev, &buffers) == 0);
  return buffers;
}

static char* bytes_of(const generic_buffers* buffers) { return buffers->bufs[0].addr; }

/* A suspended device keeps a request in flight, so each race goes the same way. */
static void control(uint32_t action) {
  static int device = -1;
  if (device < 0) device = open("/dev/triv2-0", O_RDWR);
  MUST(ioctl(device, TRINITY_IOCTL_EMUL_CONTROL, &action) == 0);
}

static int prepare(input_buffers* from, output_buffers* to, npu_infer_mode mode) {
  int request = 0;
  MUST(createNPU_request(dev, model, &request) == 0);
  MUST(setNPU_requestData(dev, request, from, NULL, to, NULL) == 0);
  MUST(setNPU_requestMode(dev, request, mode) == 0);
  return request;
}

static void finish(int request) {
  control(TRINITY_EMUL_RESUME);
  MUST(removeNPU_request(dev, request) == 0);
}

static void early_read(int fixed) {
  const int request = prepare(&input, &output, NPU_INFER_NON_BLOCKING);
  control(TRINITY_EMUL_SUSPEND);
  MUST(submitNPU_request(dev, request) == 0); /* before: early-read */
  if (fixed) finish(request);
  score = bytes_of(&output)[2]; /* finding: early-read */
  if (!fixed) finish(request);
}

static void failed_output_read(int fixed) {
  const int request = prepare(&input, &output, NPU_INFER_BLOCKING);
  MUST(setNPU_requestConstraint(dev, request, (npu_constraint){.timeout_ms = 1}) == 0);
  control(TRINITY_EMUL_SUSPEND);
  const int result = submitNPU_request(dev, request); /* before: failed-output-read */
  finish(request);
  if (fixed && result < 0) MUST(runNPU_sync(dev, model, &input, &output) > 0);
  score = bytes_of(&output)[2]; /* finding: failed-output-read */
}

static void unwritten_input(int fixed) {
  const input_buffers black = allocate(frame_size);
  if (fixed) memset(bytes_of(&black), 0, frame_size);
  MUST(runNPU_sync(dev, model, &black, &output) > 0); /* finding: unwritten-input */
}

static void overrun(int fixed) {
  memset(bytes_of(&input), 0, frame_size + (fixed ? 0 : 1280));
  MUST(runNPU_sync(dev, model, &input, &output) > 0); /* finding: overrun */
}

static void ignored_output(int fixed) {
  output_buffers described = {.bufs = {output.bufs[0]}};
  if (fixed) described.num_buffers = 1;
  MUST(runNPU_sync(dev, model, &input, &described) > 0); /* finding: ignored-output */
  if (!fixed) free(bytes_of(&described));
}

static void saturated_input(int fixed) {
  tensors_data_info floats = {1, {{DATA_LAYOUT_NHWC, DATA_TYPE_FLOAT32}}};
  tensors_data_info unchanged = {0};
  MUST(setNPU_dataInfo(dev, model, &floats, &unchanged) == 0);
  const input_buffers frame = allocate(frame_size * (uint32_t)sizeof(float));
  float* pixels = frame.bufs[0].addr;
  for (uint32_t i = 0; i < frame_size; ++i) pixels[i] = (float)(i % 256) / (fixed ? 255.0F : 1.0F);
  MUST(runNPU_sync(dev, model, &frame, &output) > 0); /* finding: saturated-input */
}

static void use_after_free(int fixed) {
  const char* scores = bytes_of(&output);
  MUST(runNPU_sync(dev, model, &input, &output) > 0);
  if (fixed) score = scores[2];
  MUST(cleanNPU_genericBuffers(dev, &output) == 0); /* before: use-after-free */
  if (!fixed) score = scores[2];                    /* finding: use-after-free */
}

static void leak(int fixed) {
  static npu_profile profile;
  const int request = runNPU_sync(dev, model, &input, &output);
  MUST(getNPU_profile(dev, request, &profile) == 0); /* finding: leak */
  if (fixed) putNPU_profile(&profile);
}

static const struct {
  const char* kind;
  void (*make)(int fixed);
} mistakes[] = {{"early-read", early_read},           {"failed-output-read", failed_output_read},
                {"unwritten-input", unwritten_input}, {"overrun", overrun},
                {"ignored-output", ignored_output},   {"saturated-input", saturated_input},
                {"use-after-free", use_after_free},   {"leak", leak}};

static void start(const char* path) {
  npubin_meta* header = getNPUmodel_metadata(path, false);
  MUST(header != NULL && getNPUdeviceByType(&dev, NPUCOND_TRIV2_CONN_SOCIP, 0) == 0);
  generic_buffer file = {.filepath = path, .size = header->size, .type = BUFFER_FILE};
  free(header);
  uint32_t scores_size = 0;
  MUST(registerNPUmodel(dev, &file, &model) == 0);
  MUST(setNPU_constraint(dev, model, (npu_constraint){.timeout_ms = 300000}) == 0);
  MUST(getNPUmodel_inputTensorSize(dev, model, 0, &frame_size) == 0);
  MUST(getNPUmodel_outputTensorSize(dev, model, 0, &scores_size) == 0);
  input = allocate(frame_size);
  output = allocate(scores_size);
  memset(bytes_of(&input), 7, frame_size);
}

int main(int argc, char** argv) {
  for (size_t i = 0; argc > 2 && i < sizeof mistakes / sizeof *mistakes; ++i) {
    if (strcmp(argv[2], mistakes[i].kind) != 0) continue;
    start(argv[1]);
    mistakes[i].make(argc > 3);
    putNPUdevice(dev);
    return 0;
  }
  fputs("usage: library_mistakes MODEL.tvn KIND [fixed]\n", stderr);
  return 2;
}
