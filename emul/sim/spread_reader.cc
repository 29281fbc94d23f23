#include "emul/sim/spread_reader.h"

#include <utility>

#include "emul/sim/copy.h"

namespace trinity::sim {

const uint8_t* SpreadReader::Read(Interval elements) {
  const size_t period = spread_.period;
  const size_t bytes = elements.size() * width_;
  size_t source = spread_.Source(elements.begin);
  if (spread_.repeat == 1 && (period - source) * width_ >= bytes + kSlack) {
    return input_ + source * width_;
  }
  if (spread_.repeat == 1 && period > 1) {
    // One period is copied, and then doubled.
    const size_t whole = std::min(period * width_, bytes);
    const size_t head = std::min((period - source) * width_, whole);
    CopyBytes(spare_, input_ + source * width_, head);
    CopyBytes(spare_ + head, input_, whole - head);
    for (size_t done = whole; done < bytes; done *= 2) {
      CopyBytes(spare_ + done, spare_, std::min(done, bytes - done));
    }
    return spare_;
  }
  const size_t run = period == 1 ? bytes : spread_.repeat * width_;
  size_t end = period == 1 ? run : run - elements.begin % spread_.repeat * width_;
  for (size_t done = 0; done < bytes; done = std::exchange(end, end + run)) {
    uint64_t pattern = 0;
    std::memcpy(&pattern, input_ + source * width_, width_);
    for (size_t bits = 8 * width_; bits < 64; bits *= 2) pattern |= pattern << bits;
    // What spills over a run's end is overwritten by the next one.
    const std::array patterns{pattern, pattern};
    for (size_t at = done; at < std::min(end, bytes); at += sizeof patterns) {
      StoreAt(spare_ + at, 0, patterns);
    }
    if (++source == period) source = 0;
  }
  return spare_;
}

}  // namespace trinity::sim
