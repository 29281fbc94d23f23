// What each of our programs does so that, when the system says no, it ends with the cause and
// status 1 rather than with an abort.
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

// Makes that call ahead of all static initializers, which need memory too.
#define TRINITY_PROGRAM(name) \
  [[gnu::constructor(101)]] static void StartThisProgram() { ::trinity::StartProgram(name); }

// Writes "NAME: text" as one line on standard error, if that can be written.
void Say(std::string_view text);

// Says the reason, and returns the exit status for it.
int Complain(const Error& error);

// We hold a descriptor for each buffer in use, which can pass the usual soft limit of 1024.
void RaiseDescriptorLimit();

// For good: nothing that we start can regain any. It first makes us non-dumpable, since a process
// without capabilities is open to tracing by all others of its user.
Status DropCapabilities();

// The error names the limit that is in the way.
Result<std::jthread> StartThread(std::function<void()> body);

}  // namespace trinity
