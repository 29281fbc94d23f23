// Makes a program end with a message and status 1, rather than abort, when the system refuses it
// memory, threads or a write.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <thread>

#include "base/result.h"

namespace trinity {

// The first call of a program. `name` opens each message, and a later call may refine it. Nothing
// that it changes outlasts an exec.
void StartProgram(std::string_view name);

// Calls StartProgram ahead of all static initializers, even those of shared libraries, since they
// too can run out of memory.
#define TRINITY_PROGRAM(name)                                                         \
  static void StartThisProgram() { ::trinity::StartProgram(name); }                   \
  [[gnu::used, gnu::section(".preinit_array")]] static void (*start_this_program)() = \
      StartThisProgram;

// Writes "NAME: text" as one line on standard error, if that can be written.
void Say(std::string_view text);

// Says the reason, and returns the exit status for it.
int Complain(const Error& error);

// We hold a descriptor for each buffer in use, which can pass the usual soft limit of 1024.
void RaiseDescriptorLimit();

// Drops all capabilities, so that neither we nor the programs that we start can regain any. It
// first makes us non-dumpable, since a process without capabilities is open to tracing by all
// others of its user.
Status DropCapabilities();

// On failure, the error says whether memory or the limit on processes was the cause.
Result<std::jthread> StartThread(std::function<void()> body);

}  // namespace trinity
