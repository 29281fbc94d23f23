/*
 * Runs a model of one input and one output, and prints the best class and the cycles it took.
 *
 *   cc -std=c11 classify.c $(pkg-config --cflags --libs npu-engine) -o classify
 *   triv2 run -- ./classify model.tvn input0.bin
 */
#include <inttypes.h>
#include <libnpuhost.h>
#include <stdio.h>
#include <stdlib.h>

/* The library has logged the cause. */
static int check(int result) {
  if (result < 0) exit(EXIT_FAILURE);
  return result;
}

static uint32_t register_model(npudev_h dev, const char* path) {
  npubin_meta* meta = getNPUmodel_metadata(path, false);
  if (meta == NULL) exit(EXIT_FAILURE);
  generic_buffer file = {.filepath = path, .size = meta->size, .type = BUFFER_FILE};
  free(meta);
  uint32_t model_id;
  check(registerNPUmodel(dev, &file, &model_id));
  return model_id;
}

static void print_best(const float* scores, size_t count) {
  size_t best = 0;
  for (size_t i = 1; i < count; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("class %zu, score %.4f\n", best, scores[best]);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: classify MODEL.tvn INPUT.bin\n");
    return EXIT_FAILURE;
  }
  npudev_h dev;
  check(getNPUdeviceByTypeAny(&dev, NPUCOND_TRIV2_CONN_SOCIP, 2));
  const uint32_t model_id = register_model(dev, argv[1]);

  /* The input is in the model's own type; the scores come back as real numbers. */
  tensors_data_info in_info = {1, {{DATA_LAYOUT_NHWC, DATA_TYPE_MODEL}}};
  tensors_data_info out_info = {1, {{DATA_LAYOUT_NHWC, DATA_TYPE_FLOAT32}}};
  check(setNPU_dataInfo(dev, model_id, &in_info, &out_info));

  uint32_t size;
  check(getNPUmodel_inputTensorSize(dev, model_id, 0, &size));
  input_buffers input = {1, {{.filepath = argv[2], .size = size, .type = BUFFER_FILE}}};
  output_buffers output = {0}; /* zeroed, so the library allocates */
  const int req_id = check(runNPU_sync(dev, model_id, &input, &output));
  print_best(output.bufs[0].addr, output.bufs[0].size / sizeof(float));
  free(output.bufs[0].addr);

  npu_profile profile;
  check(getNPU_profile(dev, req_id, &profile));
  printf("%" PRId64 " estimated cycles in %" PRIu32 " layers\n", profile.total_system_cycles,
         profile.num_layers);
  putNPU_profile(&profile);

  putNPUdevice(dev);
  return EXIT_SUCCESS;
}
