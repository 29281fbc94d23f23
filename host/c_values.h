// Values that cross the C boundary.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>

#include "base/bytes.h"

namespace trinity::host {

// A C caller may put any number in an enumeration, and in C++ loading that is undefined.
template <class Enum>
uint32_t NumberOf(const Enum& value) {
  static_assert(std::is_enum_v<Enum> && sizeof(Enum) == sizeof(uint32_t));
  return Load<uint32_t>(BytesOf(value));
}

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

// Memory that the application will release with free().
template <class T>
using Malloced = std::unique_ptr<T, Free>;

template <class T>
Malloced<T> Malloc(size_t bytes) {
  void* memory = std::malloc(bytes != 0 ? bytes : 1);
  if (memory == nullptr) throw std::bad_alloc();
  return Malloced<T>(static_cast<T*>(memory));
}

}  // namespace trinity::host
