// Periodic samples of some counters, in a bounded ring.
//
// There is no timer. Counters change only when the device says so, and between two changes every
// sample would be the same. So the owner calls CatchUp before each change and each read, and gets
// exactly what a punctual timer would have taken, while an idle device never wakes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace trinity::profile {

class Sampler {
 public:
  static constexpr uint64_t kCapacity = 4096;

  // Samples nothing.
  Sampler() = default;
  // `selected` holds indices into the values. Sample 0 is due at `start_ns`.
  Sampler(std::vector<size_t> selected, uint64_t period_ns, uint64_t start_ns);

  // Takes the samples that have fallen due, during all of which the counters held `values`.
  void CatchUp(uint64_t now_ns, std::span<const uint64_t> values);

  // Samples are numbered from 0. Those from oldest() to just before next() are kept.
  uint64_t oldest() const { return next_ > kCapacity ? next_ - kCapacity : 0; }
  uint64_t next() const { return next_; }
  std::span<const uint64_t> Sample(uint64_t number) const;

  const std::vector<size_t>& selected() const { return selected_; }
  uint64_t period_ns() const { return period_ns_; }
  uint64_t start_ns() const { return start_ns_; }

 private:
  size_t PlaceOf(uint64_t number) const { return number % kCapacity * selected_.size(); }

  std::vector<size_t> selected_;
  uint64_t period_ns_ = 0;
  uint64_t start_ns_ = 0;
  uint64_t next_ = 0;
  std::vector<uint64_t> ring_;
};

}  // namespace trinity::profile
