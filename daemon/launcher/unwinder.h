// Reads the stack of a thread of the command's that is waiting for us.
#pragma once

#include <functional>

#include "daemon/launcher/symbols.h"

namespace trinity::launcher {

class Unwinder {
 public:
  // Stops the thread with ptrace for as long as this takes. `release` must let it leave the kernel,
  // and is not called if it cannot be traced, as under a debugger. The result is then none.
  std::optional<emul::Stack> Trace(pid_t pid, pid_t tid, const std::function<void()>& release);

  // Needs no ptrace, but /proc tells only the stack pointer and the instruction. So this ends at
  // the first function that has a frame pointer, as all have without optimization.
  emul::Stack Peek(pid_t pid, pid_t tid);

 private:
  // What libdw asks us about.
  struct Thread;

  emul::Stack Unwind(pid_t pid, Thread thread);

  std::map<pid_t, UniqueDwfl> processes_;
  Thread* current_ = nullptr;
};

// Whether the thread is waiting in a page fault of its own code, and not of a system call.
bool WaitsInOwnFault(pid_t tid);

}  // namespace trinity::launcher
