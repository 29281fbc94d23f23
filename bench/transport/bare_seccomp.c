/* bare_seccomp COMMAND...: the least that answers GET_VERSION through seccomp. It waits for a call,
 * writes the version word and replies, without looking at the descriptor. */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <misc/trinity.h>
#include <poll.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static int listener;

static void* serve(void* unused) {
  __u32 version = 0x03020000;
  for (;;) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    const struct iovec ours = {&version, sizeof version};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
    const struct iovec theirs = {(void*)call.data.args[2], sizeof version};
    process_vm_writev((pid_t)call.pid, &ours, 1, &theirs, 1, 0);
    struct seccomp_notif_resp response = {.id = call.id};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
  return unused;
}

int main(int argc, char** argv) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ioctl, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
      BPF_JUMP(BPF_JMP | BPF_JEQ, TRINITY_IOCTL_GET_VERSION, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  listener =
      (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                   SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
  if (argc < 2 || listener < 0) return 1;
  ioctl(listener, SECCOMP_IOW(4, __u64), 1); /* SYNC_WAKE_UP, as the launcher sets it */
  if (fork() == 0) _exit(execvp(argv[1], argv + 1));
  pthread_t server;
  int status = 1;
  if (pthread_create(&server, NULL, serve, NULL) == 0) wait(&status);
  return status != 0;
}
