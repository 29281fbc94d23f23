// What the C functions share: the table of handles, the settings, and turning errors into errno.
#pragma once

#include <libnpuhost.h>

#include <exception>
#include <memory>

#include "host/call_stack.h"
#include "host/handle.h"

namespace trinity::host {

struct Environment {
  std::string profile_folder;  // empty to leave profiles where the device keeps them
};

// Reads the NE_* variables and opens the log, the first time. A bad one fails every time.
const Result<Environment>& LibrarySettings();

// An npudev_h is a number that is never reused, so that a stale one is an error and not a crash.
npudev_h AddHandle(std::shared_ptr<Handle> handle);
Result<std::shared_ptr<Handle>> FindHandle(npudev_h dev);
void RemoveHandle(npudev_h dev);

// Logs the failure of a C function, and returns its negative errno.
int Report(const char* function, const Error& error);
int Report(const char* function, const std::exception& exception);

// Fails with EINVAL, naming the parameter, if `pointer` is null.
Status Require(const void* pointer, const char* parameter);

// Runs the body of a C function, which returns a Status or a Result<int>. It is inlined so that the
// return address is that of the C function, and so must any helper between the two be.
template <class Body>
[[gnu::always_inline]] inline int Call(const char* function, const Body& body) {
  const EntryScope entered({function, __builtin_return_address(0)});
  try {
    const auto result = body();
    if (!result) return Report(function, result.error());
    if constexpr (std::is_same_v<decltype(body()), Status>) {
      return 0;
    } else {
      return *result;
    }
  } catch (const std::exception& exception) {
    return Report(function, exception);
  }
}

// The same, for a body that takes the Handle.
template <class Body>
[[gnu::always_inline]] inline int Call(const char* function, npudev_h dev, const Body& body) {
  return Call(function, [&]() -> std::invoke_result_t<Body, Handle&> {
    const std::shared_ptr<Handle> handle = TRY(FindHandle(dev));
    return body(*handle);
  });
}

}  // namespace trinity::host
