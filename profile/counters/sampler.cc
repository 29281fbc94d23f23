#include "profile/counters/sampler.h"

#include <algorithm>

namespace trinity::profile {

Sampler::Sampler(std::vector<size_t> selected, uint64_t period_ns, uint64_t start_ns)
    : selected_(std::move(selected)), period_ns_(period_ns), start_ns_(start_ns) {}

void Sampler::CatchUp(uint64_t now_ns, std::span<const uint64_t> values) {
  if (selected_.empty()) return;
  const uint64_t first_new = next_;
  next_ = (now_ns - start_ns_) / period_ns_ + 1;
  ring_.resize(std::min(next_, kCapacity) * selected_.size());
  for (uint64_t number = std::max(first_new, oldest()); number < next_; ++number) {
    uint64_t* sample = &ring_[PlaceOf(number)];
    for (const size_t index : selected_) *sample++ = values[index];
  }
}

std::span<const uint64_t> Sampler::Sample(uint64_t number) const {
  return std::span(ring_).subspan(PlaceOf(number), selected_.size());
}

}  // namespace trinity::profile
