/* signal-witness: the launcher's helper in its process group; see request.h. It is a program of its
 * own so that `pkill triv2` and `pidof triv2` do not find it. */
#define _GNU_SOURCE
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/witness/request.h"

enum { kPatienceMs = 20 };

/* Some senders reach the launcher first and the others a moment later, as timeout and systemd do.
 * Real-time signals queue, so waiting for each would let a backlog grow. */
static pid_t take_signal(int number) {
  const struct timespec patience = {.tv_nsec = number < SIGRTMIN ? kPatienceMs * 1000000L : 0};
  sigset_t only;
  siginfo_t taken;
  sigemptyset(&only);
  sigaddset(&only, number);
  return sigtimedwait(&only, &taken, &patience) == number ? taken.si_pid : kWitnessNoSender;
}

static bool is_stopped(pid_t pid) {
  char path[32];
  char start[128] = "";
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  FILE* file = fopen(path, "r");
  if (file == NULL) return false;
  start[fread(start, 1, sizeof start - 1, file)] = '\0';
  fclose(file);
  /* The state follows the name, which is in brackets and may hold any character. */
  const char* name_end = strrchr(start, ')');
  return name_end != NULL && (name_end[2] == 'T' || name_end[2] == 't');
}

/* The launcher may not have stopped yet when it is first needed, so this keeps continuing it. */
static void continue_when_needed(pid_t launcher, pid_t command) {
  struct pollfd channel = {.fd = kWitnessChannelFd, .events = POLLIN};
  struct pollfd listener = {.fd = kWitnessListenerFd, .events = POLLIN};
  while (poll(&channel, 1, kPatienceMs) == 0) {
    if (poll(&listener, 1, 0) > 0 || !is_stopped(command)) kill(launcher, SIGCONT);
  }
}

int main(void) {
  const pid_t launcher = getppid();
  struct WitnessRequest request;
  while (read(kWitnessChannelFd, &request, sizeof request) == sizeof request) {
    if (request.signal != 0) {
      const pid_t sender = take_signal(request.signal);
      if (write(kWitnessChannelFd, &sender, sizeof sender) < 0) break;
    }
    if (request.stopped_command != 0) continue_when_needed(launcher, request.stopped_command);
  }
  return 0;
}
