// The devices and models that Python holds, by number. A call keeps its object alive, so another
// thread may close it at any time.
#pragma once

#include <cstdint>
#include <memory>

#include "base/result.h"

namespace trinity::python {

struct Object {
  virtual ~Object() = default;
};

// A forked child starts with no objects, since their threads and workers are its parent's.
uint64_t AddObject(std::shared_ptr<Object> object);
Result<std::shared_ptr<Object>> FindObject(uint64_t id);

template <class T>
Result<std::shared_ptr<T>> Find(uint64_t id) {
  return std::static_pointer_cast<T>(TRY(FindObject(id)));
}

}  // namespace trinity::python
