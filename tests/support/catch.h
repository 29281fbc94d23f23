// Catch2, whichever major version is installed, and assertions on a Result.
#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "base/result.h"

namespace trinity::test {

#if __has_include(<catch2/catch_all.hpp>)
using Catch::Approx;
#endif

// The value of a Result; an error fails the test with its reason.
template <class T>
T Must(Result<T> result) {
  if (!result) FAIL(result.error().reason);
  return detail::Unwrap(std::move(result));
}

// The error of a Result; a value fails the test.
template <class T>
Error MustFail(const Result<T>& result) {
  REQUIRE_FALSE(result.has_value());
  return result.error();
}

// For CHECK_THAT(text, Mentions("part")).
inline auto Mentions(const std::string& part) {
#if __has_include(<catch2/catch_all.hpp>)
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

}  // namespace trinity::test
