/* A static program that looks for the device in the way that its argument names, and prints what it
 * finds. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <misc/trinity.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void report_version(long fd) {
  __u32 version = 0;
  if (fd < 0 || ioctl((int)fd, TRINITY_IOCTL_GET_VERSION, &version) != 0) {
    printf("%s ", strerrorname_np(errno));
  } else {
    printf("%x ", version);
  }
}

static void* open_node(void* path) {
  report_version(open(path, O_RDWR));
  return NULL;
}

static void open_every_way(void) {
  const struct open_how how = {.flags = O_RDWR};
  pthread_t thread;
  open_node("/dev/triv2");
  open_node("//dev/../dev/./triv2-0");
  report_version(syscall(SYS_openat2, AT_FDCWD, "/dev/triv2-0", &how, sizeof how));
  report_version(openat(open("/dev", O_PATH), "triv2-0", O_RDONLY));
  if (chdir("/dev") == 0) open_node("triv2-0");
  if (pthread_create(&thread, NULL, open_node, "/dev/triv2-0") == 0) pthread_join(thread, NULL);
}

static void use_other_files(void) {
  int ends[2];
  int waiting = 0;
  if (pipe(ends) == 0 && write(ends[1], "abc", 3) == 3) ioctl(ends[0], FIONREAD, &waiting);
  printf("%d ", waiting);
  report_version(ends[0]);
  open_node("/tmp/no-such-folder/triv2-0");
  open_node("/dev/triv2-1");
  open_node(NULL);
}

static void use_buffers(void) {
  const int device = open("/dev/triv2-0", O_RDWR);
  struct trinity_ioctl_hwmem hwmem = {.size = 1};
  char path[64];
  const int buffer = ioctl(device, TRINITY_IOCTL_HWMEM_ALLOC, &hwmem);
  snprintf(path, sizeof path, "/proc/self/fd/%d", buffer);
  const int descriptors[] = {buffer, open(path, O_RDONLY), STDIN_FILENO, 999};
  for (size_t i = 0; i < sizeof descriptors / sizeof *descriptors; i++) {
    hwmem.dbuf_fd = descriptors[i];
    printf("%s ",
           ioctl(device, TRINITY_IOCTL_HWMEM_DEALLOC, &hwmem) ? strerrorname_np(errno) : "ok");
  }
}

/* Runs a command for which one system call fails with EPERM, as in a container. */
static int run_without(long number, char** command) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0) execv(command[0], command);
  return 99;
}

int main(int argc, char** argv) {
  if (argc > 3 && strcmp(argv[1], "without") == 0) {
    return run_without(strtol(argv[2], NULL, 10), argv + 3);
  }
  if (argc != 2) return 99;
  if (strcmp(argv[1], "version") == 0) open_node("/dev/triv2-0");
  if (strcmp(argv[1], "not-dumpable") == 0 && prctl(PR_SET_DUMPABLE, 0) == 0) {
    open_node("/dev/triv2-0");
  }
  if (strcmp(argv[1], "inherited") == 0) report_version(3);
  if (strcmp(argv[1], "every-way") == 0) open_every_way();
  if (strcmp(argv[1], "other-files") == 0) use_other_files();
  if (strcmp(argv[1], "buffers") == 0) use_buffers();
  return 0;
}
