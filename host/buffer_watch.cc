#include "host/buffer_watch.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "host/per_process.h"

namespace trinity::host {
namespace {

// They take addresses and no memory, but a 32-bit program has few addresses.
constexpr size_t kMaxCleanedBuffers = 256;
constexpr uint64_t kMaxCleanedBytes = SIZE_MAX / 16;
constexpr std::byte kFailedPattern{0xA5};
constexpr const char* kFailedAdvice =
    "check each run's result, or the callback's num_buffers, before you use its outputs.";

struct Reservation {
  BufferWatch::Cleaned buffer;
  Cleanup unmap;
  Cleanup tripwire;
};

struct WatchedBuffers {
  std::mutex mutex;
  std::map<Inode, std::weak_ptr<BufferWatch>> living;
  std::deque<Reservation> cleaned;  // the newest first
  uint64_t cleaned_bytes = 0;
};

bool HasFailedPattern(const Region& region) {
  return std::ranges::all_of(region.bytes, [](std::byte each) { return each == kFailedPattern; });
}

void* MapVacant(void* address, size_t size) {
  const int flags =
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address != nullptr ? MAP_FIXED : 0);
  return mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
}

// Where such memory cannot be watched, a touch must crash as it would without checks.
Cleanup WatchVacant(MutableByteView pages, std::function<void(const Touch&)> on_touch) {
  Cleanup tripwire =
      SetTripwire({.bytes = pages, .is_vacant = true, .on_touch = std::move(on_touch)});
  if (!tripwire) mprotect(pages.data(), pages.size(), PROT_NONE);
  return tripwire;
}

// Where a touch is seen only afterwards, the finding leads to `earlier_call`.
void ReportTouch(const LastingNode& node, Mistake mistake, const Touch& touch,
                 const CallSite& earlier_call) {
  const SharedNode open = node.Get();
  if (!open) return;
  mistake.tid = touch.tid;
  const char* verb = touch.is_write ? "wrote" : "read";
  mistake.message = fmt::format(
      "{} {}",
      touch.tid != 0 ? fmt::format("The thread {}", verb) : "After this call, something touched",
      mistake.message);
  ReportMistake(*open, mistake,
                touch.tid == 0
                    ? earlier_call
                    : CallSite{touch.is_write ? "a write" : "a read", {touch.instruction}});
}

}  // namespace

Result<std::shared_ptr<BufferWatch>> BufferWatch::Create(const SharedNode& node,
                                                         SharedBuffer memory,
                                                         uint64_t bytes_asked) {
  const size_t page = getpagesize();
  const size_t size = RoundUp(memory->bytes().size(), page);
  const int fd = memory->fd();
  auto watch = std::make_shared<BufferWatch>(node, std::move(memory), bytes_asked);
  void* start = MapVacant(nullptr, size + page);
  if (start == MAP_FAILED) return FailErrno("cannot map {} bytes", size);
  watch->unmap_ = Cleanup([=] { munmap(start, size + page); });
  if (mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
    return FailErrno("cannot map {} bytes", size);
  }
  watch->pages_ = {static_cast<std::byte*>(start), size + page};
  const Mistake overrun{
      .kind = TRINITY_EMUL_OVERRUN,
      .subject = std::to_string(bytes_asked),
      .message = fmt::format("memory past the end of a buffer of {} bytes.", bytes_asked),
      .advice = "allocate all that you use. Without checks, that is another buffer or a crash.",
      .fd = fd};
  watch->fence_ = WatchVacant(watch->pages_.last(page), [overrun, lasting = watch->node_,
                                                         site = CurrentCall()](const Touch& touch) {
    ReportTouch(lasting, overrun, touch, site);
  });
  auto& all = OfThisProcess<WatchedBuffers>();
  const std::scoped_lock lock(all.mutex);
  all.living[watch->memory_->inode()] = watch;
  return watch;
}

std::shared_ptr<BufferWatch> BufferWatch::Of(const Region& region) {
  if (!region.device) return nullptr;
  auto& all = OfThisProcess<WatchedBuffers>();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.living.find(region.device->inode());
  return found != all.living.end() ? found->second.lock() : nullptr;
}

std::optional<BufferWatch::Cleaned> BufferWatch::FindCleaned(
    const std::function<bool(const Cleaned&)>& matches) {
  auto& all = OfThisProcess<WatchedBuffers>();
  const std::scoped_lock lock(all.mutex);
  const auto found = std::ranges::find_if(all.cleaned, matches, &Reservation::buffer);
  return found != all.cleaned.end() ? std::optional(found->buffer) : std::nullopt;
}

Tripwire BufferWatch::TripwireOn(const Region& region) const {
  const size_t page = getpagesize();
  const size_t start = region.DeviceOffset();
  const size_t end = start + region.bytes.size();
  return {.bytes = pages_.subspan(start, region.bytes.size()),
          .shares_pages = start % page != 0 || (end % page != 0 && end < bytes_asked_)};
}

void BufferWatch::CheckInput(const Region& input) {
  const std::scoped_lock lock(mutex_);
  const auto failed = std::ranges::find_if(outputs_, [&](const Watched& each) {
    return each.has_failed && Overlap(each.region, input) && HasFailedPattern(each.region);
  });
  const SharedNode node = failed != outputs_.end() ? node_.Get() : nullptr;
  if (!node) return;
  ReportMistake(*node, {.kind = TRINITY_EMUL_FAILED_OUTPUT_READ,
                        .subject = failed->title,
                        .message = fmt::format("An input of this run is {}, but request {} failed.",
                                               failed->title, failed->req_id),
                        .advice = kFailedAdvice,
                        .fd = memory_->fd(),
                        .req_id = failed->req_id});
}

bool BufferWatch::BeginOutput(const Output& output, bool is_also_input) {
  const std::scoped_lock lock(mutex_);
  // Two runs that write the same bytes are another mistake, after which either's callback may read.
  bool is_shared = false;
  outputs_.remove_if([&](const Watched& each) {
    const bool overlaps = Overlap(each.region, output.region);
    is_shared |= overlaps && !each.has_failed;
    return overlaps;
  });
  if (!memory_ || is_shared || is_also_input) return false;
  Tripwire tripwire = TripwireOn(output.region);
  tripwire.on_touch = [this, output, fd = memory_->fd()](const Touch& touch) {
    ReportTouch(
        node_,
        {.kind = touch.is_write ? TRINITY_EMUL_CHANGED_IN_FLIGHT : TRINITY_EMUL_EARLY_READ,
         .subject = output.title,
         .message = fmt::format("{} before request {} had ended.", output.title, output.req_id),
         .advice = "leave an output alone until its run's callback begins, or until the blocking "
                   "call or removeNPU_request has returned.",
         .fd = fd,
         .req_id = output.req_id},
        touch, output.submission);
  };
  outputs_.push_back(
      {output.region, output.req_id, output.title, false, SetTripwire(std::move(tripwire))});
  return static_cast<bool>(outputs_.back().tripwire);
}

void BufferWatch::EndOutput(const Output& output, bool has_failed) {
  const std::scoped_lock lock(mutex_);
  const size_t ended = outputs_.remove_if([&](const Watched& each) {
    return each.req_id == output.req_id && Overlap(each.region, output.region);
  });
  if (ended != 0 && has_failed) WatchFailed(output);
}

// The application may write there, by any means, and then read what it wrote. So a touch counts
// only while the output still has the pattern that replaces its undefined bytes.
void BufferWatch::WatchFailed(const Output& output) {
  std::ranges::fill(output.region.bytes, kFailedPattern);
  Tripwire tripwire = TripwireOn(output.region);
  tripwire.on_touch = [this, output, fd = memory_->fd()](const Touch& touch) {
    if (touch.is_write || !HasFailedPattern(output.region)) return;
    ReportTouch(node_,
                {.kind = TRINITY_EMUL_FAILED_OUTPUT_READ,
                 .subject = output.title,
                 .message = fmt::format("{}, but request {} failed or was stopped.", output.title,
                                        output.req_id),
                 .advice = kFailedAdvice,
                 .fd = fd,
                 .req_id = output.req_id},
                touch, output.submission);
  };
  outputs_.push_back(
      {output.region, output.req_id, output.title, true, SetTripwire(std::move(tripwire))});
}

void BufferWatch::Clean() {
  std::unique_lock lock(mutex_);
  outputs_.clear();
  fence_ = {};
  const SharedBuffer memory = std::exchange(memory_, nullptr);
  lock.unlock();
  if (const SharedNode node = node_.Get()) {
    NoteBuffer(*node, TRINITY_EMUL_NOTE_CLEANED, memory->fd(), pages_.data());
  }
  Reservation reservation{{memory, pages_.data(), bytes_asked_, current_entry.name},
                          std::move(unmap_)};
  const Mistake mistake{.kind = TRINITY_EMUL_USE_AFTER_FREE,
                        .subject = std::to_string(bytes_asked_),
                        .message = fmt::format("a buffer of {} bytes that {} has freed.",
                                               bytes_asked_, current_entry.name),
                        .advice = "clean a buffer only after the last use of its memory.",
                        .address = pages_.data()};
  if (MapVacant(pages_.data(), pages_.size()) != MAP_FAILED) {
    reservation.tripwire =
        WatchVacant(pages_, [mistake, node = node_, site = CurrentCall()](const Touch& touch) {
          ReportTouch(node, mistake, touch, site);
        });
  }
  auto& all = OfThisProcess<WatchedBuffers>();
  const std::scoped_lock all_lock(all.mutex);
  all.living.erase(memory->inode());
  all.cleaned.push_front(std::move(reservation));
  all.cleaned_bytes += bytes_asked_;
  while (all.cleaned.size() > kMaxCleanedBuffers || all.cleaned_bytes > kMaxCleanedBytes) {
    all.cleaned_bytes -= all.cleaned.back().buffer.bytes_asked;
    all.cleaned.pop_back();
  }
}

}  // namespace trinity::host
