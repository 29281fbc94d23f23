#include "profile/timing/histogram.h"

#include <algorithm>
#include <bit>

namespace trinity::profile {

void Histogram::Add(Duration value) {
  // Values share a bin if they agree in this many leading bits.
  constexpr int kKeptBits = 9;
  const auto number = static_cast<uint64_t>(value.count());
  const int dropped = std::max(static_cast<int>(std::bit_width(number)) - kKeptBits, 0);
  Bin& bin = bins_[number >> dropped << dropped];
  ++bin.count;
  bin.max = std::max(bin.max, value);
  ++count_;
}

Duration Histogram::Percentile(uint64_t percent) const {
  const uint64_t rank = ((count_ * percent) + 99) / 100;
  auto bin = bins_.begin();
  for (uint64_t seen = bin->second.count; seen < rank; seen += bin->second.count) ++bin;
  return bin->second.max;
}

std::optional<Spread> Histogram::Sum() const {
  if (count_ == 0) return std::nullopt;
  return Spread{Percentile(50), Percentile(99), Percentile(100)};
}

}  // namespace trinity::profile
