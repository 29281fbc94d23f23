#include "host/output_ownership.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>

#include "host/c_values.h"

namespace trinity::host {
namespace {

constexpr size_t kMaxRemembered = 1024;
constexpr uint64_t kLargestBuffer = uint64_t{1} << 32;

struct Handout {
  const output_buffers* target;
  output_buffers contents;
};

// One for the process, since two models may take turns in one stack slot.
class Handouts {
 public:
  void Remember(const Handout& handout) {
    const std::scoped_lock lock(mutex_);
    const auto earlier = std::ranges::find(latest_, handout.target, &Handout::target);
    if (earlier != latest_.end()) latest_.erase(earlier);
    if (latest_.size() == kMaxRemembered) latest_.pop_back();
    latest_.push_front(handout);
  }

  std::optional<output_buffers> LastGivenTo(const output_buffers* target) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(latest_, target, &Handout::target);
    return found != latest_.end() ? std::optional(found->contents) : std::nullopt;
  }

  std::mutex& mutex() { return mutex_; }

 private:
  std::mutex mutex_;
  std::deque<Handout> latest_;  // newest first
};

// Never destroyed: an application's threads may still run while it exits. A forked child keeps its
// parent's, as it keeps the structures.
Handouts& TheHandouts() {
  static Handouts* const handouts = [] {
    const auto unlock = [] { TheHandouts().mutex().unlock(); };
    pthread_atfork([] { TheHandouts().mutex().lock(); }, unlock, unlock);
    return new Handouts;
  }();
  return *handouts;
}

bool IsMapped(uintptr_t address) {
  unsigned char is_resident = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never dereferenced.
  return mincore(reinterpret_cast<void*>(address - (address % getpagesize())), 1, &is_resident) ==
         0;
}

bool HasUsableMemory(const generic_buffer& buffer) {
  if (buffer.size > kLargestBuffer) return false;
  if (NumberOf(buffer.type) == BUFFER_DMABUF) return fcntl(buffer.dmabuf, F_GETFD) >= 0;
  const auto start = reinterpret_cast<uintptr_t>(buffer.addr);
  return NumberOf(buffer.type) == BUFFER_MAPPED && IsMapped(start) &&
         (buffer.size == 0 || (buffer.size <= UINTPTR_MAX - start &&
                               IsMapped(start + static_cast<uintptr_t>(buffer.size) - 1)));
}

// An address and the very size of the tensor are no accident, whatever else is wrong.
bool IsDeliberate(const generic_buffer& buffer, uint64_t size) {
  return buffer.size == size && (buffer.addr != nullptr || NumberOf(buffer.type) == BUFFER_DMABUF);
}

// HandOut leaves -1 in the descriptor of all 16 entries. If none is left, the application has
// cleared the structure since, and an address that we gave it can only be malloc's reuse.
bool WasCleared(const output_buffers& outputs) {
  return std::ranges::none_of(outputs.bufs, [](const auto& each) { return each.dmabuf < 0; });
}

// The entry that HandOut left in `outputs`, if its address is still there.
std::optional<std::pair<size_t, generic_buffer>> FindLeftOver(const output_buffers& outputs) {
  const std::optional<output_buffers> last = TheHandouts().LastGivenTo(&outputs);
  if (!last || WasCleared(outputs)) return std::nullopt;
  for (size_t i = 0; i < last->num_buffers; ++i) {
    if (outputs.bufs[i].addr == last->bufs[i].addr) return std::pair(i, last->bufs[i]);
  }
  return std::nullopt;
}

}  // namespace

bool SeemsFilledIn(const output_buffers& outputs, std::span<const uint64_t> sizes) {
  const generic_buffer& last = outputs.bufs[MAX_TENSORS - 1];
  if (last.dmabuf == -1 || FindLeftOver(outputs)) return false;  // it is the library's, or a copy
  // Only the tensor's very size is beyond chance in a structure that was not zeroed.
  const bool was_zeroed = outputs.num_buffers <= MAX_TENSORS &&
                          std::ranges::all_of(std::span(outputs.bufs).subspan(sizes.size()),
                                              [](const generic_buffer& each) {
                                                return each.addr == nullptr && each.size == 0;
                                              });
  for (size_t i = 0; i < sizes.size(); ++i) {
    const generic_buffer& entry = outputs.bufs[i];
    if ((entry.size == sizes[i] || (was_zeroed && entry.size > 0)) && HasUsableMemory(entry)) {
      return true;
    }
  }
  return false;
}

Result<bool> DescribesBuffers(const output_buffers& outputs, std::span<const uint64_t> sizes) {
  if (outputs.num_buffers != sizes.size()) return false;
  const std::span entries(outputs.bufs, sizes.size());
  if (const auto left_over = FindLeftOver(outputs); left_over && left_over->first < sizes.size()) {
    const auto& [index, given] = *left_over;
    const generic_buffer& entry = entries[index];
    if (entry.size == given.size || entry.size < sizes[index] || !HasUsableMemory(entry)) {
      return false;
    }
    return Fail(EINVAL,
                "output {} has the address that the library left there, but another size; zero "
                "the structure before you fill it in",
                index);
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (IsDeliberate(entries[i], sizes[i])) return true;
  }
  return std::ranges::all_of(entries, HasUsableMemory);
}

void HandOut(const output_buffers& allocated, output_buffers& target) {
  target = allocated;
  for (generic_buffer& buffer : target.bufs) buffer.dmabuf = -1;
  TheHandouts().Remember({&target, target});
}

}  // namespace trinity::host
