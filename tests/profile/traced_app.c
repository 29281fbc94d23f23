/* usage: traced_app MODEL.tvn. Runs the example network on two devices, each from its own thread.
 */
#include <npu_events.h>
#include <pthread.h>
#include <stdlib.h>

#define MUST(call) ((call) < 0 ? abort() : (void)0)

static npu_profiler_h profiler;
static generic_buffer model = {.type = BUFFER_FILE};

static void* Infer(void* dev) {
  char picture[48 * 48 * 3] = {0};
  char scores[6];
  input_buffers in = {1, {{.addr = picture, .size = sizeof picture, .type = BUFFER_MAPPED}}};
  output_buffers out = {1, {{.addr = scores, .size = sizeof scores, .type = BUFFER_MAPPED}}};
  uint32_t model_id = 0;
  uint64_t event = 0;
  MUST(registerNPUmodel(dev, &model, &model_id));
  MUST(beginNPU_event(profiler, dev, "\"network\"", &event));
  MUST(runNPU_sync(dev, model_id, &in, &out));
  MUST(endNPU_event(profiler, event));
  return NULL;
}

int main(int argc, char** argv) {
  npubin_meta* meta = argc == 2 ? getNPUmodel_metadata(argv[1], false) : NULL;
  if (meta == NULL) return 2;
  model.filepath = argv[1];
  model.size = meta->size;
  free(meta);

  /* These two overlap without nesting. */
  uint64_t first = 0;
  uint64_t second = 0;
  MUST(createNPU_profiler(8, &profiler));
  MUST(beginNPU_event(profiler, NULL, "first", &first));
  MUST(beginNPU_event(profiler, NULL, "second", &second));
  MUST(endNPU_event(profiler, first));

  npudev_h devices[2];
  pthread_t threads[2];
  for (uint32_t i = 0; i < 2; i++) {
    MUST(getNPUdeviceByType(&devices[i], NPUCOND_TRIV2_CONN_SOCIP, i));
    MUST(-pthread_create(&threads[i], NULL, Infer, devices[i]));
  }
  for (uint32_t i = 0; i < 2; i++) {
    pthread_join(threads[i], NULL);
    putNPUdevice(devices[i]);
  }
  MUST(endNPU_event(profiler, second));
  destroyNPU_profiler(profiler);
  return 0;
}
