#include "base/result.h"

#include <cstring>
#include <system_error>

namespace trinity {

Failure detail::Fail(int code, fmt::string_view format, fmt::format_args args) {
  return Failure(Error{code, fmt::vformat(format, args)});
}

Failure detail::FailErrno(fmt::string_view format, fmt::format_args args) {
  const int code = errno;
  return Failure(
      Error{code, fmt::vformat(format, args) + ": " + std::generic_category().message(code)});
}

std::string ErrnoName(int code) {
  const char* name = strerrorname_np(code);
  return name != nullptr ? name : fmt::format("errno {}", code);
}

}  // namespace trinity
