#include "host/output_ownership.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>

#include "base/text.h"
#include "host/c_values.h"

namespace trinity::host {
namespace {

constexpr size_t kMaxRemembered = 1024;
constexpr uint64_t kLowestAddress = 4096;

// A size is believable up to this many times the right one, which covers any mix-up of types.
constexpr uint64_t kSizeSlack = 8;
constexpr uint64_t kAlwaysBelievableSize = 4096;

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

 private:
  std::mutex mutex_;
  std::deque<Handout> latest_;  // newest first
};

// Never destroyed: an application's threads may still run while it exits.
Handouts& TheHandouts() {
  static auto* const handouts = new Handouts;
  return *handouts;
}

bool IsBelievable(const generic_buffer& buffer, uint64_t size) {
  const uint32_t type = NumberOf(buffer.type);
  const bool has_memory =
      (type == BUFFER_MAPPED && reinterpret_cast<uintptr_t>(buffer.addr) >= kLowestAddress) ||
      (type == BUFFER_DMABUF && buffer.dmabuf >= 0);
  return has_memory && buffer.size > 0 &&
         (buffer.size / kSizeSlack <= size || buffer.size <= kAlwaysBelievableSize);
}

// HandOut leaves -1 in the descriptor of all 16 entries. If none is left, the application has
// cleared the structure since, and an address that we gave it can only be malloc's reuse.
bool WasCleared(const output_buffers& outputs) {
  return std::ranges::none_of(outputs.bufs, [](const auto& each) { return each.dmabuf < 0; });
}

bool IsLeftOver(const output_buffers& outputs, std::span<const uint64_t> sizes) {
  const std::optional<output_buffers> last = TheHandouts().LastGivenTo(&outputs);
  if (!last || WasCleared(outputs)) return false;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (outputs.bufs[i].addr == last->bufs[i].addr || outputs.bufs[i].size != sizes[i]) return true;
  }
  return false;
}

}  // namespace

Result<OutputOwner> OutputOwnerSetting() {
  const char* value = getenv("NE_OUTPUT_BUFFERS");
  const std::string word = Lowercase(Trim(value != nullptr ? value : ""));
  if (word.empty() || word == "auto") return OutputOwner::kDetect;
  if (word == "caller") return OutputOwner::kCaller;
  if (word == "library") return OutputOwner::kLibrary;
  return Fail(EINVAL, "NE_OUTPUT_BUFFERS is \"{}\", but must be auto, caller or library", word);
}

bool DescribesBuffers(const output_buffers& outputs, std::span<const uint64_t> sizes) {
  return outputs.num_buffers == sizes.size() &&
         std::ranges::equal(std::span(outputs.bufs, sizes.size()), sizes, IsBelievable) &&
         !IsLeftOver(outputs, sizes);
}

void HandOut(const output_buffers& allocated, output_buffers& target) {
  target = allocated;
  for (generic_buffer& buffer : target.bufs) buffer.dmabuf = -1;
  TheHandouts().Remember({&target, target});
}

}  // namespace trinity::host
