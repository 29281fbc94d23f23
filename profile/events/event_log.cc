#include "profile/events/event_log.h"

#include <misc/trinity_emul_counters.h>
#include <unistd.h>

#include "base/text.h"
#include "profile/clock.h"

namespace trinity::profile {
namespace {

constexpr uint32_t kMaxIndentLevels = 16;

void Count(const Event& event, EventTotals& totals) {
  if (!event.ended) return;
  ++totals.num_events;
  totals.cycles += event.cycles;
  if (!event.device) totals.host_ns += event.end_ns - event.start_ns;
}

std::string Microseconds(uint64_t ns) { return fmt::format("{}.{:03} us", ns / 1000, ns % 1000); }

std::string Line(const Event& event) {
  std::string length = "open";
  if (event.ended) {
    length = event.device ? fmt::format("{} cycles", event.cycles)
                          : Microseconds(event.end_ns - event.start_ns);
  }
  return fmt::format("thread {:<7} {:<8} {:>18}  {}{}\n", event.thread,
                     event.device ? fmt::format("device {}", *event.device) : "host", length,
                     std::string(size_t{2} * std::min(event.depth, kMaxIndentLevels), ' '),
                     Printable(event.tag));
}

Failure NotOpen(uint64_t id) {
  return Fail(ENOENT, "event {} has not begun, has ended or was cleared", id);
}

}  // namespace

Result<uint64_t> EventLog::Begin(std::string_view tag, std::optional<DeviceClock> clock) {
  if (tag.size() >= TRINITY_EMUL_TAG_MAX) {
    return Fail(EINVAL, "a tag must be shorter than {} bytes", TRINITY_EMUL_TAG_MAX);
  }
  Event event{.tag = std::string(tag), .thread = gettid()};
  Open open{std::move(clock)};
  if (open.clock) {
    event.device = open.clock->device;
    open.start = TRY(open.clock->read());
  }

  const std::scoped_lock lock(mutex_);
  if (events_.size() == capacity_) {
    ++num_lost_;
    return Fail(ENOSPC, "the profiler holds {} events; clear it, or create a larger one",
                capacity_);
  }
  const uint64_t id = first_id_ + events_.size();
  std::set<uint64_t>& around = open_by_thread_[event.thread];
  event.depth = static_cast<uint32_t>(around.size());
  around.insert(id);
  open_.emplace(id, std::move(open));
  events_.push_back(std::move(event));
  events_.back().start_ns = MonotonicNs();
  return id;
}

Result<EventLog::Open> EventLog::FindOpen(uint64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = open_.find(id);
  if (found == open_.end()) return NotOpen(id);
  return found->second;
}

Result<Event> EventLog::End(uint64_t id) {
  const uint64_t end_ns = MonotonicNs();
  const Open open = TRY(FindOpen(id));
  CycleReading now;
  if (open.clock) now = TRY(open.clock->read());

  const std::scoped_lock lock(mutex_);
  if (open_.erase(id) == 0) return NotOpen(id);
  Event& event = events_[id - first_id_];
  std::set<uint64_t>& around = open_by_thread_[event.thread];
  event.ended = true;
  event.nested = event.thread == gettid() && *around.rbegin() == id;
  event.end_ns = std::max(end_ns, event.start_ns);
  // A reset leaves no trace of the cycles before it.
  event.cycles = now.cycles - (now.num_resets == open.start.num_resets ? open.start.cycles : 0);
  around.erase(id);
  return event;
}

Result<Event> EventLog::At(uint32_t index) const {
  const std::scoped_lock lock(mutex_);
  if (index >= events_.size()) return Fail(ENOENT, "the profiler has {} events", events_.size());
  return events_[index];
}

EventTotals EventLog::Totals(std::optional<std::string_view> tag) const {
  const std::scoped_lock lock(mutex_);
  EventTotals totals;
  for (const Event& event : events_) {
    if (!tag || event.tag == *tag) Count(event, totals);
  }
  return totals;
}

EventLog::Usage EventLog::GetUsage() const {
  const std::scoped_lock lock(mutex_);
  return {static_cast<uint32_t>(events_.size()), num_lost_};
}

std::string EventLog::Text() const {
  const std::scoped_lock lock(mutex_);
  std::string text;
  EventTotals totals;
  for (const Event& event : events_) {
    text += Line(event);
    Count(event, totals);
  }
  text += fmt::format("total: {} estimated cycles on devices, {} on the host\n", totals.cycles,
                      Microseconds(totals.host_ns));
  if (num_lost_ > 0) {
    text += fmt::format("overflow: {} lost, as the profiler holds {}\n", num_lost_, capacity_);
  }
  return text;
}

void EventLog::Clear() {
  const std::scoped_lock lock(mutex_);
  first_id_ += events_.size();
  num_lost_ = 0;
  events_.clear();
  open_.clear();
  open_by_thread_.clear();
}

}  // namespace trinity::profile
