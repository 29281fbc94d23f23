// Hands out ranges of a segment that may grow, in logarithmic time however many are taken.
#pragma once

#include <cstdint>
#include <map>
#include <set>

namespace trinity::model {

class Arena {
 public:
  // Returns the start of the smallest gap that is large enough, or else the end.
  uint64_t Take(uint64_t bytes) {
    const auto fitting = by_size_.lower_bound({bytes, 0});
    if (fitting == by_size_.end()) {
      end_ += bytes;
      return end_ - bytes;
    }
    const auto [size, start] = *fitting;
    RemoveGap(start, size);
    if (size > bytes) AddGap(start + bytes, size - bytes);
    return start;
  }

  void Release(uint64_t start, uint64_t bytes) {
    uint64_t end = start + bytes;
    if (const auto next = by_start_.find(end); next != by_start_.end()) {
      end += next->second;
      RemoveGap(next->first, next->second);
    }
    if (auto before = by_start_.lower_bound(start); before != by_start_.begin()) {
      --before;
      if (before->first + before->second == start) {
        start = before->first;
        RemoveGap(start, before->second);
      }
    }
    if (end == end_) {
      end_ = start;
    } else {
      AddGap(start, end - start);
    }
  }

 private:
  void AddGap(uint64_t start, uint64_t size) {
    by_start_.emplace(start, size);
    by_size_.emplace(size, start);
  }

  void RemoveGap(uint64_t start, uint64_t size) {
    by_start_.erase(start);
    by_size_.erase({size, start});
  }

  // The gaps below `end_`, twice. No two touch.
  std::map<uint64_t, uint64_t> by_start_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;
  uint64_t end_ = 0;
};

}  // namespace trinity::model
