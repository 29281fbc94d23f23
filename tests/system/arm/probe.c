/* What must hold for a program of any ABI, natively or under qemu-user. It prints nothing unless
 * something does not, and needs a device of its own. With an argument, it then runs that as a
 * child. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <misc/trinity_emul.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static void expect(int holds, const char* text) {
  if (holds) return;
  fprintf(stderr, "probe: failed: %s (errno: %s)\n", text, strerror(errno));
  exit(1);
}
#define EXPECT(condition) expect(condition, #condition)

static const char kNode[] = "/dev/triv2-0";
static int device;

static int error_of(int fd, unsigned long command, void* argument) {
  return TEMP_FAILURE_RETRY(ioctl(fd, command, argument)) < 0 ? errno : 0;
}

static int32_t next_id(void) {
  int32_t id = 0;
  EXPECT(error_of(device, TRINITY_IOCTL_GET_NEXT_REQUEST, &id) == 0);
  return id;
}

static int allocate(void) {
  struct trinity_ioctl_hwmem hwmem = {.size = 100};
  const int fd = ioctl(device, TRINITY_IOCTL_HWMEM_ALLOC, &hwmem);
  EXPECT(fd > device && fcntl(fd, F_GETFD) == FD_CLOEXEC);
  return fd;
}

static void release(int fd) {
  struct trinity_ioctl_hwmem hwmem = {.dbuf_fd = fd};
  EXPECT(error_of(device, TRINITY_IOCTL_HWMEM_DEALLOC, &hwmem) == 0 && close(fd) == 0);
}

static void find_node(void) {
  struct stat64 info;
  EXPECT(access(kNode, R_OK | W_OK) == 0 && stat64(kNode, &info) == 0 && S_ISCHR(info.st_mode));
  EXPECT((device = open(kNode, O_RDWR | O_CLOEXEC)) >= 0);
#if defined(SYS_stat64) && !defined(_TIME_BITS) /* as older C libraries ask */
  struct stat64 old;
  EXPECT(syscall(SYS_stat64, kNode, &old) == 0);
  EXPECT(old.st_mode == info.st_mode && old.st_rdev == info.st_rdev && old.st_ino == info.st_ino);
  EXPECT(syscall(SYS_fstat64, device, &old) == 0 && old.st_rdev == info.st_rdev);
#endif
}

static void use_pointers(void) {
  const int buffer = allocate();
  char* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, buffer, 0);
  EXPECT(page != MAP_FAILED);
  strcpy(page, "0123456789");
  char copied[] = "..........";
  struct trinity_ioctl_fpga_memcpy copy = {buffer, 0, copied, 8};
  EXPECT(error_of(device, TRINITY_IOCTL_FPGA_MEMCPY, &copy) == 0);
  EXPECT(strcmp(copied, "01234567..") == 0);
  const unsigned long other_size = sizeof(void*) == 8 ? 0xC014885B : 0xC018885B;
  EXPECT(error_of(device, other_size, page) == ENOTTY);

  EXPECT(mprotect(page, 4096, PROT_READ) == 0);
  EXPECT(error_of(device, TRINITY_IOCTL_GET_VERSION, page) == EFAULT);
  EXPECT(munmap(page, 4096) == 0);
  copy.user_addr = NULL;
  EXPECT(error_of(device, TRINITY_IOCTL_FPGA_MEMCPY, &copy) == EFAULT);
  EXPECT(error_of(device, TRINITY_IOCTL_GET_VERSION, NULL) == EFAULT);
  EXPECT(error_of(device, TRINITY_IOCTL_STAT_APPS, NULL) == EACCES);
  release(buffer);

  struct trinity_ioctl_stat_app app = {0};
  EXPECT(error_of(device, TRINITY_IOCTL_STAT_CURRENT_APP, &app) == 0 && app.app_id == getpid());
  EXPECT(strncmp(app.name, program_invocation_short_name, sizeof app.name - 1) == 0);
}

static void use_other_files(void) {
  int ends[2];
  int waiting = 0;
  EXPECT(pipe(ends) == 0 && write(ends[1], "abc", 3) == 3);
  EXPECT(error_of(ends[0], FIONREAD, &waiting) == 0 && waiting == 3);
  EXPECT(error_of(999, FIONREAD, &waiting) == EBADF);
  const int file = memfd_create("file", MFD_CLOEXEC);
  EXPECT(error_of(file, TRINITY_IOCTL_GET_VERSION, &waiting) == ENOTTY);
  EXPECT(lseek(file, 0, SEEK_END) == 0);
  EXPECT(error_of(999, TRINITY_IOCTL_GET_VERSION, &waiting) == EBADF);
}

enum { kCalls = 50 };

static void* take_ids(void* unused) {
  for (int i = 0; i < kCalls; ++i) next_id();
  release(allocate());
  return unused;
}

static void use_threads_and_children(void) {
  const int32_t first = next_id();
  const pid_t child = fork();
  if (child == 0) _exit(take_ids(NULL) != NULL);
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, take_ids, NULL) == 0);
  take_ids(NULL);
  int status = -1;
  EXPECT(pthread_join(thread, NULL) == 0 && waitpid(child, &status, 0) == child && status == 0);
  EXPECT(next_id() == first + 3 * kCalls + 1);
}

static volatile sig_atomic_t ticks;
static void tick(int number) { ticks += number != 0; }

/* An id that is skipped was taken by a call that ran twice. */
static void use_timer(int flags) {
  const struct sigaction action = {.sa_handler = tick, .sa_flags = flags};
  const struct itimerval fast = {{0, 2000}, {0, 2000}};
  const struct itimerval off = {{0, 0}, {0, 0}};
  EXPECT(sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &fast, NULL) == 0);
  ticks = 0;
  for (int32_t id = next_id(); ticks < kCalls;) EXPECT(next_id() == ++id);
  EXPECT(setitimer(ITIMER_REAL, &off, NULL) == 0);
}

static void run_child(char** command) {
  const pid_t child = fork();
  if (child == 0) EXPECT(execvp(command[0], command) == 0);
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char** argv) {
  find_node();
  use_pointers();
  use_other_files();
  use_threads_and_children();
  use_timer(SA_RESTART);
  use_timer(0);
  if (argc > 1) run_child(argv + 1);
  return 0;
}
