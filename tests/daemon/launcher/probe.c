/* A static program that looks for the device in the way that its argument names, and prints what it
 * finds. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <linux/userfaultfd.h>
#include <misc/trinity_emul.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "ioctl/carrier.h"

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

/* The type of the node by name, and by a descriptor before and after its first ioctl. */
static void report_types(void) {
  const int device = open("/dev/triv2-0", O_RDWR);
  struct stat by_name;
  struct stat opened;
  for (int i = 0; i < 2; i++) {
    const int known = stat("/dev/triv2-0", &by_name) == 0 && fstat(device, &opened) == 0;
    printf(known && S_ISCHR(opened.st_mode) && opened.st_rdev == by_name.st_rdev ? "char "
                                                                                 : "other ");
    report_version(device);
  }
}

static void report_open_files(int fd) {
  struct trinity_emul_status status = {0};
  ioctl(fd, TRINITY_IOCTL_EMUL_STATUS, &status);
  printf("%u ", status.num_open_files);
}

/* An open in each access mode counts once, until its last copy is closed. */
static void count_opens(void) {
  const int observer = open("/dev/triv2-0", O_RDWR);
  report_open_files(observer);
  for (int mode = 0; mode <= O_ACCMODE; mode++) {
    const int device = open("/dev/triv2-0", mode);
    report_open_files(device);
    const int copy = dup(device);
    close(device);
    report_open_files(observer);
    close(copy);
    report_open_files(observer);
  }
}

/* A lock of flock lasts for as long as anyone has a copy of the open that took it. */
static void lock_after_close(void) {
  const int device = open("/dev/triv2-0", O_RDWR);
  for (int i = 0; i < 16; i++) report_version(device);
  flock(device, LOCK_EX);
  close(device);
  printf(flock(open("/dev/triv2-0", O_RDWR), LOCK_EX | LOCK_NB) == 0 ? "free" : "held");
}

/* Prints a dot for each SIGINT or SIGRTMIN, until a later real-time signal comes. */
static void show_signals(void) {
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGINT);
  sigaddset(&awaited, SIGRTMIN);
  sigaddset(&awaited, SIGRTMIN + 1);
  sigprocmask(SIG_BLOCK, &awaited, NULL);
  setvbuf(stdout, NULL, _IONBF, 0);
  printf("up");
  while (sigwaitinfo(&awaited, NULL) != SIGRTMIN + 1) printf(".");
}

static void do_nothing(int number) { (void)number; }

/* Each id that is skipped was taken by a call that ran twice. */
static void take_ids_under_timer(int flags) {
  const struct sigaction action = {.sa_handler = do_nothing, .sa_flags = flags};
  const struct itimerval fast = {{0, 200}, {0, 200}};
  const int device = open("/dev/triv2-0", O_RDWR);
  sigaction(SIGALRM, &action, NULL);
  setitimer(ITIMER_REAL, &fast, NULL);
  __s32 id = 0;
  const char* calls = getenv("CALLS");
  for (long left = strtol(calls != NULL ? calls : "0", NULL, 10); left > 0; left--) {
    if (TEMP_FAILURE_RETRY(ioctl(device, TRINITY_IOCTL_GET_NEXT_REQUEST, &id)) != 0) break;
  }
  printf("%d ", id);
}

static int stalled_call;

static void* call_with_stalled_page(void* page) {
  const int device = open("/dev/triv2-0", O_RDWR);
  if (stalled_call == 0) ioctl(device, TRINITY_IOCTL_DEREGISTER_MODEL, page);
  if (stalled_call == 1) ioctl(device, TRINITY_IOCTL_GET_VERSION, page);
  if (stalled_call == 2) (void)access(page, F_OK);
  return NULL;
}

/* As a FUSE server under the launcher might, this supplies a page only after using the device. */
static void serve_pages(void) {
  const int faults = (int)syscall(SYS_userfaultfd, 0);
  struct uffdio_api api = {.api = UFFD_API};
  if (ioctl(faults, UFFDIO_API, &api) != 0) return;
  for (stalled_call = 0; stalled_call < 3; stalled_call++) {
    const size_t size = getpagesize();
    void* page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_register range = {{(uintptr_t)page, size}, UFFDIO_REGISTER_MODE_MISSING};
    struct uffdio_zeropage zeros = {.range = range.range};
    struct uffd_msg fault;
    pthread_t caller;
    if (ioctl(faults, UFFDIO_REGISTER, &range) != 0 ||
        pthread_create(&caller, NULL, call_with_stalled_page, page) != 0 ||
        read(faults, &fault, sizeof fault) < 0) {
      return;
    }
    open_node("/dev/triv2-0");
    ioctl(faults, UFFDIO_ZEROPAGE, &zeros);
    pthread_join(caller, NULL);
  }
}

/* As qemu-user would pass it on, for a guest that lies a page further on in the host. */
static void report_carried_version(int fd, __u32* version) {
  struct trinity_parcel parcel = {(uintptr_t)&parcel - 4096, (uintptr_t)version - 4096, 0, 8};
  const uint64_t offset = (uint64_t)TRINITY_CARRIER_MARK << 32 | TRINITY_IOCTL_GET_VERSION;
  if (pwrite(fd, &parcel, sizeof parcel, (off_t)offset) != 0) {
    printf("%s ", strerrorname_np(errno));
  } else if (version != NULL) {
    printf("%x ", *version);
  }
}

static void carry_ioctls(void) {
  const int device = open("/dev/triv2-0", O_RDWR);
  const int file = memfd_create("file", 0);
  __u32 version = 0;
  report_carried_version(device, &version);
  report_carried_version(file, &version);
  printf("%ld ", (long)lseek(file, 0, SEEK_END));
  report_carried_version(999, &version);
  report_carried_version(device, NULL);
}

int main(int argc, char** argv) {
  if (argc != 2) return 99;
  if (strcmp(argv[1], "version") == 0) open_node("/dev/triv2-0");
  if (strcmp(argv[1], "not-dumpable") == 0 && prctl(PR_SET_DUMPABLE, 0) == 0) {
    open_node("/dev/triv2-0");
  }
  if (strcmp(argv[1], "inherited") == 0) report_version(3);
  if (strcmp(argv[1], "every-way") == 0) open_every_way();
  if (strcmp(argv[1], "other-files") == 0) use_other_files();
  if (strcmp(argv[1], "buffers") == 0) use_buffers();
  if (strcmp(argv[1], "stalled-pages") == 0) serve_pages();
  if (strcmp(argv[1], "carried") == 0) carry_ioctls();
  if (strcmp(argv[1], "types") == 0) report_types();
  if (strcmp(argv[1], "opens") == 0) count_opens();
  if (strcmp(argv[1], "lock-after-close") == 0) lock_after_close();
  if (strcmp(argv[1], "signals") == 0) show_signals();
  if (strcmp(argv[1], "ids-restarted") == 0) take_ids_under_timer(SA_RESTART);
  if (strcmp(argv[1], "ids-repeated") == 0) take_ids_under_timer(0);
  return 0;
}
