// Numbers from 0 up, in sets that can be joined. The lowest member stands for its set.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace trinity::sim {

class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  uint32_t Find(uint32_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  uint32_t Join(uint32_t a, uint32_t b) {
    const auto [low, high] = std::minmax({Find(a), Find(b)});
    return parents_[high] = low;
  }

 private:
  std::vector<uint32_t> parents_;
};

}  // namespace trinity::sim
