// How this library answers Python. The package calls it through ctypes, so one build serves every
// CPython, and no call holds the GIL. triv2/_native.py has the other side.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/result.h"

// The result of a function that Python calls is a Reply for `triv2_free`, or null if the function
// succeeded and has nothing to say.
#define TRIV2_EXPORT extern "C" [[gnu::visibility("default")]]

namespace trinity::python {

// This is all that Python reads of a reply.
struct Reply {
  int code = 0;  // an errno, in which case the bytes are its reason
  const char* data = nullptr;
  size_t size = 0;
};

// Runs the body of an exported function. No exception leaves it.
Reply* Answer(const std::function<Result<std::string>()>& body) noexcept;

// A list from Python, which ends with a null.
std::vector<std::string> StringsOf(const char* const* list);

}  // namespace trinity::python
