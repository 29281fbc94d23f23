/* What the launcher asks of signal-witness. daemon/launcher/witness.h says why. */
#pragma once

#include <sys/types.h>

/* The witness starts with these descriptors, and with all signals blocked. */
enum { kWitnessChannelFd = 0, kWitnessListenerFd = 1 };

/* The answer if the witness has not had the signal. */
enum { kWitnessNoSender = -1 };

struct WitnessRequest {
  /* Unless this is 0, the witness takes that signal, and answers with the pid of its sender. */
  int signal;
  /* Unless this is 0, the launcher is about to stop because that process has. Until the next
   * request, the witness continues it if the process goes on or a trapped call arrives. */
  pid_t stopped_command;
};
