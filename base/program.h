// What each of our programs does so that, when the system says no, it ends with the cause and
// status 1 rather than with an abort.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <thread>

#include "base/result.h"

namespace trinity {

// The first call of `main`. `name` opens each message, and a later call may refine it. Nothing that
// it changes outlasts an exec.
void StartProgram(std::string name);

// Writes "NAME: text" as one line on standard error, if that can be written.
void Say(std::string_view text);

// Says the reason, and returns the exit status for it.
int Complain(const Error& error);

// The error names the limit that is in the way.
Result<std::jthread> StartThread(std::function<void()> body);

}  // namespace trinity
