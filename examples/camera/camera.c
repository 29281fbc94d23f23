/*
 * A camera gives 30 frames a second, and two models each take the newest frame whenever they are
 * free. The first is urgent, and the second runs in the time that is left. See README.md.
 *
 *   camera URGENT.tvn BACKGROUND.tvn [FRAMES]
 */
#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <libnpuhost.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FRAMES_PER_SECOND = 30, NS_PER_SECOND = 1000000000 };

static struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  long newest; /* frames count from 1 */
  long last;
} camera = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0};

struct stage {
  const char* path;
  npu_constraint constraint;
  npudev_h dev;
  uint32_t model_id;
  uint32_t input_size;
  long frames_done;
};

static void* run_camera(void* unused) {
  struct timespec due;
  clock_gettime(CLOCK_MONOTONIC, &due);
  for (long frame = 1; frame <= camera.last; ++frame) {
    due.tv_nsec += NS_PER_SECOND / FRAMES_PER_SECOND;
    due.tv_sec += due.tv_nsec / NS_PER_SECOND;
    due.tv_nsec %= NS_PER_SECOND;
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR) {
    }
    pthread_mutex_lock(&camera.lock);
    camera.newest = frame;
    pthread_cond_broadcast(&camera.changed);
    pthread_mutex_unlock(&camera.lock);
  }
  return unused;
}

/* The frames between `seen` and the result are dropped. */
static long await_frame(long seen) {
  pthread_mutex_lock(&camera.lock);
  while (camera.newest == seen) pthread_cond_wait(&camera.changed, &camera.lock);
  const long frame = camera.newest;
  pthread_mutex_unlock(&camera.lock);
  return frame;
}

static void* run_stage(void* argument) {
  struct stage* stage = argument;
  void* picture = malloc(stage->input_size);
  if (picture == NULL) exit(EXIT_FAILURE);
  const input_buffers input = {
      1, {{.addr = picture, .size = stage->input_size, .type = BUFFER_MAPPED}}};
  for (long frame = 0; frame < camera.last;) {
    frame = await_frame(frame);
    memset(picture, (int)(frame % 256), stage->input_size);
    output_buffers output = {0}; /* zeroed, so the library allocates */
    if (runNPU_sync(stage->dev, stage->model_id, &input, &output) < 0) continue;
    ++stage->frames_done;
    for (uint32_t i = 0; i < output.num_buffers; ++i) free(output.bufs[i].addr);
  }
  free(picture);
  return NULL;
}

/* The library logs the cause of any failure. */
static void load(struct stage* stage) {
  npubin_meta* meta = getNPUmodel_metadata(stage->path, false);
  if (meta == NULL) exit(EXIT_FAILURE);
  generic_buffer file = {.filepath = stage->path, .size = meta->size, .type = BUFFER_FILE};
  free(meta);
  if (getNPUdeviceByTypeAny(&stage->dev, NPUCOND_TRIV2_CONN_SOCIP, 2) < 0 ||
      registerNPUmodel(stage->dev, &file, &stage->model_id) < 0 ||
      setNPU_constraint(stage->dev, stage->model_id, stage->constraint) < 0 ||
      getNPUmodel_inputTensorSize(stage->dev, stage->model_id, 0, &stage->input_size) < 0) {
    exit(EXIT_FAILURE);
  }
}

int main(int argc, char** argv) {
  camera.last = argc == 4 ? strtol(argv[3], NULL, 10) : 3L * FRAMES_PER_SECOND;
  if (argc < 3 || argc > 4 || camera.last < 1) {
    fprintf(stderr, "usage: camera URGENT.tvn BACKGROUND.tvn [FRAMES]\n");
    return EXIT_FAILURE;
  }
  struct stage stages[] = {
      {.path = argv[1], .constraint = {.timeout_ms = 100, .priority = NPU_PRIORITY_HIGH}},
      {.path = argv[2], .constraint = {.timeout_ms = 1000, .priority = NPU_PRIORITY_LOW}},
  };
  pthread_t threads[3];
  for (int i = 0; i < 2; ++i) {
    load(&stages[i]);
    if (pthread_create(&threads[i], NULL, run_stage, &stages[i]) != 0) return EXIT_FAILURE;
  }
  if (pthread_create(&threads[2], NULL, run_camera, NULL) != 0) return EXIT_FAILURE;
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  for (int i = 0; i < 2; ++i) {
    printf("%s: %ld of %ld frames\n", stages[i].path, stages[i].frames_done, camera.last);
    putNPUdevice(stages[i].dev);
  }
  return EXIT_SUCCESS;
}
