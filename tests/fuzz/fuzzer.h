// The entry point of a libFuzzer target. Its one source file includes this, and defines Fuzz.
#pragma once

#include <cstdlib>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity::fuzz {

void Fuzz(ByteView input);

// A broken promise is a finding, as a crash is.
inline void Require(bool kept, std::string_view promise) {
  if (kept) return;
  fmt::print(stderr, "Broken: {}\n", promise);
  abort();
}

template <class T>
T Must(Result<T> result) {
  if (!result) Require(false, result.error().reason);
  return detail::Unwrap(std::move(result));
}

}  // namespace trinity::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  trinity::fuzz::Fuzz(std::as_bytes(std::span(data, size)));
  return 0;
}
