/* imitate HOST COMMAND...: runs a command with the system calls refused that such a host refuses.
 * A number in place of HOST refuses that one call. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { kWaitKillableRecv = 1 << 5, kPidfdThread = O_EXCL, kFailed = 99 };

static long install(struct sock_filter* rules, unsigned short count, unsigned flags) {
  const struct sock_fprog program = {count, rules};
  if (geteuid() != 0) prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  const long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                              flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
  if (result < 0) _exit(kFailed);
  return result;
}

/* `test` compares the call's second argument with `value`. */
static void refuse_if(long number, unsigned short test, unsigned value, int error) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
      BPF_JUMP(BPF_JMP | test, value, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  };
  install(rules, sizeof rules / sizeof *rules, 0);
}

static void refuse(long number) { refuse_if(number, BPF_JGE, 0, EPERM); }

/* Its default profile, as of 20.10. */
static void imitate_docker(void) {
  const long refused[] = {SYS_pidfd_getfd, SYS_kcmp,  SYS_process_vm_readv, SYS_process_vm_writev,
                          SYS_unshare,     SYS_mount, SYS_umount2,          SYS_setns};
  for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) refuse(refused[i]);
}

static void imitate_linux_5_15(void) {
  refuse_if(SYS_ioctl, BPF_JEQ, SECCOMP_IOW(4, __u64), EINVAL);
  refuse_if(SYS_pidfd_open, BPF_JSET, kPidfdThread, EINVAL);
  refuse_if(SYS_seccomp, BPF_JSET, kWaitKillableRecv, EINVAL);
}

/* The listener counts for as long as it is open. */
static void listen_first(void) {
  struct sock_filter allow = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
  fcntl((int)install(&allow, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER), F_SETFD, 0);
}

int main(int argc, char** argv) {
  if (argc < 3) return kFailed;
  const char* host = argv[1];
  char* end = NULL;
  const long number = strtol(host, &end, 10);
  if (*end == '\0') {
    refuse(number);
  } else if (strcmp(host, "docker") == 0) {
    imitate_docker();
  } else if (strcmp(host, "linux-5.15") == 0) {
    imitate_linux_5_15();
  } else if (strcmp(host, "gvisor") == 0) {
    refuse_if(SYS_seccomp, BPF_JSET, SECCOMP_FILTER_FLAG_NEW_LISTENER, EINVAL);
  } else if (strcmp(host, "wsl2-mirrored") == 0) {
    listen_first();
  } else {
    fprintf(stderr, "imitate: there is no host %s\n", host);
    return kFailed;
  }
  execvp(argv[2], argv + 2);
  perror(argv[2]);
  return kFailed;
}
