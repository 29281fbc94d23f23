/* The least that answers GET_VERSION through libfuse's CUSE, on /dev/bare-triv2. Like any server of
 * this driver's commands it is unrestricted, and so asks for the argument with a retry. */
#include <cuse_lowlevel.h>
#include <stddef.h>
#include <stdint.h>

static void on_open(fuse_req_t request, struct fuse_file_info* info) {
  fuse_reply_open(request, info);
}

static void on_ioctl(fuse_req_t request, int command, void* argument, struct fuse_file_info* info,
                     unsigned flags, const void* input, size_t input_bytes, size_t output_bytes) {
  (void)command, (void)info, (void)flags, (void)input, (void)input_bytes;
  const uint32_t version = 0x03020000;
  const struct iovec output = {argument, sizeof version};
  if (output_bytes == 0) {
    fuse_reply_ioctl_retry(request, NULL, 0, &output, 1);
  } else {
    fuse_reply_ioctl(request, 0, &version, sizeof version);
  }
}

int main(void) {
  char* options[] = {"bare_cuse", "-f", "-s"};
  const char* name[] = {"DEVNAME=bare-triv2"};
  const struct cuse_info info = {
      .dev_info_argc = 1, .dev_info_argv = name, .flags = CUSE_UNRESTRICTED_IOCTL};
  const struct cuse_lowlevel_ops operations = {.open = on_open, .ioctl = on_ioctl};
  return cuse_lowlevel_main(3, options, &info, &operations, NULL);
}
