/*
 * ONE's unit tests replace a few system calls, and expect getNPUdeviceByType to succeed on them.
 * To the library that looks like a board, so it must also keep this project's programs away.
 */
#include <libnpuhost.h>
#include <misc/trinity.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static int registrations;

int open(const char* path, int flags, ...) {
  (void)path;
  (void)flags;
  return 0;
}

int ioctl(int fd, unsigned long command, ...) {
  (void)fd;
  va_list arguments;
  va_start(arguments, command);
  if (command == TRINITY_IOCTL_GET_VERSION) *va_arg(arguments, uint32_t*) = 0x03020000;
  if (command == TRINITY_IOCTL_REGISTER_MODEL) ++registrations;
  va_end(arguments);
  return 0;
}

int main(int argc, char** argv) {
  static char model[1 << 20];
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (file == NULL) return EXIT_FAILURE;
  generic_buffer buffer = {.addr = model, .size = fread(model, 1, sizeof model, file)};
  fclose(file);

  npudev_h dev = NULL;
  uint32_t model_id = 0;
  printf("open: %d\n", getNPUdeviceByType(&dev, NPUCOND_TRIV24_CONN_SOCIP, 0));
  const bool refused = registerNPUmodel(dev, &buffer, &model_id) == -ENOEXEC;
  printf("refused: %d, registrations: %d\n", refused, registrations);
  putNPUdevice(dev);
  return EXIT_SUCCESS;
}
