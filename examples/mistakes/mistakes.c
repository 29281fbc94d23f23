/* The mistakes that `triv2 run --check` finds in users of the ioctls, each beside its correction.
 * "finding" marks a line that is on the finding's stack.
 *
 *   cc -g -pthread $(pkg-config --cflags npu-engine) mistakes.c -o mistakes
 *   triv2 run --check -- ./mistakes shapes.tvn changed-in-flight [fixed]
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <misc/trinity_emul.h>
#include <npubinfmt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

struct buffer {
  int fd;
  char* bytes;
  size_t size;
};

struct job {
  struct buffer table;
  struct buffer segments[MAX_SEGMENTS];
  struct trinity_ioctl_input input;
  pthread_t thread;
};

static int device;
static npubin_meta header;
static char* weights;
static uint64_t model_id;

static struct buffer allocate(size_t size) {
  struct trinity_ioctl_hwmem request = {.type = TRINITY_HWMEM_DMA_IOMMU, .size = size};
  struct buffer buffer = {ioctl(device, TRINITY_IOCTL_HWMEM_ALLOC, &request), NULL, size};
  buffer.bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, buffer.fd, 0);
  MUST(buffer.bytes != MAP_FAILED);
  return buffer;
}

static void deallocate(struct buffer buffer) {
  struct trinity_ioctl_hwmem request = {.dbuf_fd = buffer.fd};
  MUST(ioctl(device, TRINITY_IOCTL_HWMEM_DEALLOC, &request) == 0);
}

static void release(struct buffer buffer) {
  deallocate(buffer);
  MUST(munmap(buffer.bytes, buffer.size) == 0 && close(buffer.fd) == 0);
}

/* The model keeps what it needs of these buffers, so they may be freed at once. */
static void register_model(const char* path) {
  FILE* file = fopen(path, "rb");
  MUST(file != NULL && fread(&header, sizeof header, 1, file) == 1);
  struct buffer metadata = allocate(sizeof header);
  struct buffer program = allocate(header.program_size);
  memcpy(metadata.bytes, &header, sizeof header);
  weights = malloc(header.weight_size + 1);
  MUST(fseek(file, -(long)(header.program_size + header.weight_size), SEEK_END) == 0 &&
       fread(program.bytes, 1, program.size, file) == program.size &&
       fread(weights, 1, header.weight_size, file) == header.weight_size && fclose(file) == 0);
  struct trinity_ioctl_model model = {
      .dbuf_fd = program.fd, .program_size = program.size, .metadata_dbuf_fd = metadata.fd};
  MUST(ioctl(device, TRINITY_IOCTL_REGISTER_MODEL, &model) == 0);
  model_id = model.id;
  release(program);
  release(metadata);
}

static void prepare(struct job* job) {
  job->table = allocate(4096);
  for (uint32_t i = 0; i < header.segment_num; ++i) {
    job->segments[i] = allocate(header.segment_size[i]);
  }
  memcpy(job->segments[header.weight_seg_idx].bytes, weights, header.weight_size);
  const struct buffer* frame = &job->segments[header.input_seg_idx[0]];
  memset(frame->bytes, 1, frame->size);
  int32_t req_id = 0;
  MUST(ioctl(device, TRINITY_IOCTL_GET_NEXT_REQUEST, &req_id) == 0);
  job->input = (struct trinity_ioctl_input){.dbuf_fd = job->table.fd,
                                            .model_id = model_id,
                                            .req_id = req_id,
                                            .timeout_ms = 300000,
                                            .num_segments = header.segment_num};
}

static void dispose(struct job* job) {
  for (uint32_t i = 0; i < header.segment_num; ++i) release(job->segments[i]);
  release(job->table);
}

static struct buffer* input_of(struct job* job) { return &job->segments[header.input_seg_idx[0]]; }
static struct buffer* output_of(struct job* job) {
  return &job->segments[header.output_seg_idx[0]];
}

static void* run(void* argument) {
  struct job* job = argument;
  int32_t* table = (int32_t*)job->table.bytes;
  for (uint32_t i = 0; i < header.segment_num; ++i) table[i] = job->segments[i].fd;
  MUST(ioctl(device, TRINITY_IOCTL_RUN_INPUT, &job->input) == 0); /* finding: in flight */
  return NULL;
}

static void control(uint32_t action) {
  MUST(ioctl(device, TRINITY_IOCTL_EMUL_CONTROL, &action) == 0);
}

static uint32_t count_in_flight(void) {
  struct trinity_emul_status status;
  MUST(ioctl(device, TRINITY_IOCTL_EMUL_STATUS, &status) == 0);
  return status.num_active_reqs;
}

/* A suspended device keeps the request in flight until `finish`, so each race goes the same way. */
static void start(struct job* job) {
  control(TRINITY_EMUL_SUSPEND);
  const uint32_t before = count_in_flight();
  MUST(pthread_create(&job->thread, NULL, run, job) == 0);
  while (count_in_flight() == before) usleep(1000);
}

static void finish(struct job* job) {
  control(TRINITY_EMUL_RESUME);
  MUST(pthread_join(job->thread, NULL) == 0);
}

static void use_after_free(struct job* job, struct job* other, int fixed) {
  (void)other;
  const struct buffer frame = *input_of(job);
  if (!fixed) deallocate(frame);
  run(job); /* finding: use-after-free */
  if (fixed) deallocate(frame);
  *input_of(job) = allocate(frame.size);
}

static void double_free(struct job* job, struct job* other, int fixed) {
  (void)other;
  run(job);
  if (!fixed) deallocate(*output_of(job));
  release(*output_of(job)); /* finding: double-free */
  *output_of(job) = allocate(output_of(job)->size);
}

static void changed_in_flight(struct job* job, struct job* other, int fixed) {
  start(job);
  const struct buffer* next_frame = input_of(fixed ? other : job);
  memset(next_frame->bytes, 7, next_frame->size);
  finish(job);
}

static void shared_in_flight(struct job* job, struct job* other, int fixed) {
  struct buffer* (*shared)(struct job*) = fixed ? input_of : output_of;
  const struct buffer own = *shared(other);
  *shared(other) = *shared(job);
  start(job);
  start(other);
  finish(job);
  finish(other);
  *shared(other) = own;
}

static void short_buffer(struct job* job, struct job* other, int fixed) {
  (void)other;
  const size_t size = output_of(job)->size;
  release(*output_of(job));
  *output_of(job) = allocate(fixed ? size : size - 1);
  run(job); /* finding: short-buffer */
}

static void duplicate_request_id(struct job* job, struct job* other, int fixed) {
  other->input.req_id = job->input.req_id;
  start(job);
  if (fixed) finish(job);
  start(other);
  if (!fixed) finish(job);
  finish(other);
}

static void leak(struct job* job, struct job* other, int fixed) {
  (void)other;
  const struct buffer spare = allocate(input_of(job)->size); /* finding: leak */
  run(job);
  if (fixed) deallocate(spare);
  close(spare.fd);
}

static void unwritten_input(struct job* job, struct job* other, int fixed) {
  (void)other;
  struct buffer* black = input_of(job);
  release(*black);
  *black = allocate(black->size);
  if (fixed) memset(black->bytes, 0, black->size);
  run(job); /* finding: unwritten-input */
}

static void overrun(struct job* job, struct job* other, int fixed) {
  (void)other;
  memset(input_of(job)->bytes, 0, input_of(job)->size + (fixed ? 0 : 1));
  run(job); /* finding: overrun */
}

static const struct {
  const char* kind;
  void (*make)(struct job* job, struct job* other, int fixed);
} mistakes[] = {{"use-after-free", use_after_free},
                {"double-free", double_free},
                {"changed-in-flight", changed_in_flight},
                {"shared-in-flight", shared_in_flight},
                {"short-buffer", short_buffer},
                {"duplicate-request-id", duplicate_request_id},
                {"leak", leak},
                {"unwritten-input", unwritten_input},
                {"overrun", overrun}};

int main(int argc, char** argv) {
  for (size_t i = 0; argc > 2 && i < sizeof mistakes / sizeof *mistakes; ++i) {
    if (strcmp(argv[2], mistakes[i].kind) != 0) continue;
    static struct job job;
    static struct job other;
    device = open("/dev/triv2-0", O_RDWR);
    MUST(device >= 0);
    register_model(argv[1]);
    prepare(&job);
    prepare(&other);
    mistakes[i].make(&job, &other, argc > 3);
    dispose(&job);
    dispose(&other);
    MUST(ioctl(device, TRINITY_IOCTL_DEREGISTER_MODEL, &model_id) == 0);
    return 0;
  }
  fputs("usage: mistakes MODEL.tvn KIND [fixed]\n", stderr);
  return 2;
}
