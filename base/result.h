// An error is a value: the errno that the driver would give, and a reason for whoever reads the
// log.
#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace trinity {

struct Error {
  int code;
  std::string reason;
};

template <class T>
using Result = tl::expected<T, Error>;
using Status = Result<void>;
using Failure = tl::unexpected<Error>;

namespace detail {

Failure Fail(int code, fmt::string_view format, fmt::format_args args);
Failure FailErrno(fmt::string_view format, fmt::format_args args);

template <class T>
T Unwrap(Result<T>&& result) {
  return *std::move(result);
}
inline void Unwrap(Status&& /*status*/) {}

}  // namespace detail

template <class... Args>
Failure Fail(int code, fmt::format_string<const Args&...> format, const Args&... args) {
  return detail::Fail(code, format, fmt::make_format_args(args...));
}

// Fails with the current errno, whose description follows the text after a colon.
template <class... Args>
Failure FailErrno(fmt::format_string<const Args&...> format, const Args&... args) {
  return detail::FailErrno(format, fmt::make_format_args(args...));
}

// "ENOENT" for ENOENT.
std::string ErrnoName(int code);

}  // namespace trinity

// Yields the value of a Result, or returns its error from the enclosing function.
#define TRY(...) TRINITY_TRY(TRINITY_JOIN(tried_, __COUNTER__), __VA_ARGS__)
#define TRINITY_JOIN(a, b) TRINITY_JOIN_EXPANDED(a, b)
#define TRINITY_JOIN_EXPANDED(a, b) a##b
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define TRINITY_TRY(name, ...)                                     \
  ({                                                               \
    auto name = (__VA_ARGS__);                                     \
    if (!name) return ::trinity::Failure(std::move(name.error())); \
    ::trinity::detail::Unwrap(std::move(name));                    \
  })
// NOLINTEND(bugprone-macro-parentheses)
