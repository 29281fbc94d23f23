// The counters that a device has.
//
// A back end numbers its own counters as it likes: these are local ids. The directory gives each a
// global id as well, which no other counter of any device shares.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace trinity::profile {

struct Counter {
  uint32_t local_id = 0;
  std::string category;
  std::string name;
  std::string unit;
  std::string description;
  bool gauge = false;  // goes up and down, where a total only grows

  // The directory fills these in.
  std::string backend;
  uint32_t global_id = 0;
};

class CounterDirectory {
 public:
  explicit CounterDirectory(uint32_t device);

  // Returns the counter's index. Fails with EEXIST if its name or its local id is taken, and with
  // ENOSPC past TRINITY_EMUL_COUNTERS_MAX.
  Result<size_t> Register(std::string_view backend, Counter counter);

  // These return an index, or fail with ENOENT.
  Result<size_t> FindGlobal(uint32_t global_id) const;
  Result<size_t> FindLocal(std::string_view backend, uint32_t local_id) const;

  const std::vector<Counter>& counters() const { return counters_; }

 private:
  uint32_t first_global_id_;
  std::vector<Counter> counters_;
};

}  // namespace trinity::profile
