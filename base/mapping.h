#pragma once

#include "base/bytes.h"
#include "base/result.h"

namespace trinity {

// Owns a shared mapping of the start of a file.
class Mapping {
 public:
  static Result<Mapping> Create(int fd, size_t size, bool writable = true);

  Mapping() = default;
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  MutableByteView bytes() const { return bytes_; }

 private:
  MutableByteView bytes_;
};

}  // namespace trinity
