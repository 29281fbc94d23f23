#include "emul/device/checks/flights.h"

#include <algorithm>

#include "emul/device/checks/contents.h"

namespace trinity::emul {
namespace {

constexpr std::chrono::milliseconds kLookPeriod{10};
constexpr int kRestPerLook = 20;

// 0 for ordinary memory.
uint64_t BufferIdOf(const Region& region) { return region.buffer ? region.buffer->id : 0; }

// Addresses of ordinary memory must be those of one process.
bool Overlap(const Region& one, const Region& other) {
  return BufferIdOf(one) == BufferIdOf(other) && one.offset < other.offset + other.size &&
         other.offset < one.offset + one.size;
}

std::string PlaceOf(const Region& region) {
  if (!region.buffer) return fmt::format("the {} bytes at {:#x}", region.size, region.offset);
  return fmt::format("bytes {} to {} of buffer {}", region.offset, region.offset + region.size - 1,
                     region.buffer->id);
}

bool HaveOneProcess(const Flight& one, const Flight& other) {
  return one.submission.who.pid == other.submission.who.pid;
}

bool HaveOneId(const Flight& one, const Flight& other) {
  return one.req_id == other.req_id && one.device == other.device && HaveOneProcess(one, other);
}

}  // namespace

Step Flight::Tell() const {
  return submission.Tell(
      fmt::format("request {}, of {} on triv2-{}: submitted", req_id, model.Title(), device));
}

Cleanup Flights::Begin(Flight flight) {
  LeaveOutDeclared(flight);
  CheckBuffers(flight);
  Watch(flight);
  for (Flight& other : flights_) CheckAgainst(flight, other);
  if (!next_look_) LookAgainSoon(kLookPeriod);
  return Cleanup([this, place = flights_.insert(flights_.end(), std::move(flight))] {
    LookForChanges(*place);
    flights_.erase(place);
    ++num_ended_;
  });
}

// The application cannot reach the library's own buffers, so those are not even hashed.
void Flights::LeaveOutDeclared(Flight& flight) const {
  const auto declared = std::ranges::find_if(
      flights_, [&](const Flight& each) { return each.is_declared && HaveOneId(each, flight); });
  if (declared != flights_.end()) flight.submission = declared->submission;
  std::erase_if(flight.uses, [&](const Flight::Use& use) {
    const BufferStory* story = ledger_.FindBuffer(BufferIdOf(use.region));
    const auto covers = [&](const Flight::Use& each) { return Overlap(each.region, use.region); };
    return (story != nullptr && story->is_private) ||
           (declared != flights_.end() && std::ranges::any_of(declared->uses, covers));
  });
}

void Flights::Report(const Flight& flight, const Flight::Use& use, trinity_emul_finding_kind kind,
                     std::string message, std::string advice, const Flight* other) {
  Finding finding{.kind = kind,
                  .subject = fmt::format("{} of {}", use.label, flight.model.name),
                  .message = std::move(message),
                  .advice = std::move(advice)};
  if (const BufferStory* story = ledger_.FindBuffer(BufferIdOf(use.region))) {
    finding.history = story->History();
  }
  if (other != nullptr) finding.history.push_back(other->Tell());
  // The finding's own stack is that of the submission.
  finding.history.push_back({flight.Tell().text});
  findings_.Add(flight.submission, std::move(finding));
}

// Also cuts each range down to its buffer.
void Flights::CheckBuffers(Flight& flight) {
  std::map<BufferStory*, int> memfds;
  for (Flight::Use& use : flight.uses) {
    Region& region = use.region;
    if (!region.buffer) continue;
    if (BufferStory* story = ledger_.FindBuffer(region.buffer->id)) {
      CheckBuffer(flight, use, *story);
      memfds[story] = region.buffer->fd.get();
      if (use.is_written && flight.is_declared) story->latest_run = flight.Tell();
    }
    region.offset = std::min(region.offset, region.buffer->size);
    region.size = std::min(region.size, region.buffer->size - region.offset);
  }
  for (const auto& [story, memfd] : memfds) {
    if (auto overrun = FindOverrun(*story, memfd)) {
      findings_.Add(flight.submission, *std::move(overrun));
    }
    MarkMargin(*story, memfd);
    story->has_been_used = true;
  }
  std::erase_if(flight.uses, [](const Flight::Use& use) { return use.region.size == 0; });
}

void Flights::CheckBuffer(const Flight& flight, const Flight::Use& use, BufferStory& story) {
  const Region& region = use.region;
  if (story.cleaning && flight.is_declared) {
    return Report(flight, use, TRINITY_EMUL_USE_AFTER_FREE,
                  fmt::format("Request {} has {} in a buffer that has been cleaned.", flight.req_id,
                              use.label),
                  "clean a buffer only after the last run of each request that has it.");
  }
  if (!RangeFits(region.offset, region.size, story.bytes_asked)) {
    GiveUpMargin(story, region.buffer->fd.get());
    // A buffer that is short for several parts of a request is one mistake.
    const auto is_short_too = [&](const Flight::Use& each) {
      return BufferIdOf(each.region) == story.id &&
             !RangeFits(each.region.offset, each.region.size, story.bytes_asked);
    };
    if (use.is_size_checked || std::any_of(flight.uses.data(), &use, is_short_too)) return;
    return Report(flight, use, TRINITY_EMUL_SHORT_BUFFER,
                  fmt::format("Request {} has {} in {}, but only {} bytes were asked for.",
                              flight.req_id, use.label, PlaceOf(region), story.bytes_asked),
                  fmt::format("allocate at least {} bytes. Only rounding to pages hides this.",
                              region.offset + region.size));
  }
  if (use.is_input && !flight.repeats && IsUnwritten(story, region)) {
    Report(flight, use, TRINITY_EMUL_UNWRITTEN_INPUT,
           fmt::format("Request {} has {} in {}, which nothing has written.", flight.req_id,
                       use.label, PlaceOf(region)),
           "fill the input before you submit it. For a frame of zeros, write the zeros.");
  }
}

void Flights::CheckCleaning(const BufferStory& story) {
  for (const Flight& flight : flights_) {
    const auto use = std::ranges::find(
        flight.uses, story.id, [](const Flight::Use& each) { return BufferIdOf(each.region); });
    if (!flight.outlasts_call || use == flight.uses.end()) continue;
    return findings_.Add(
        *story.cleaning,
        {.kind = TRINITY_EMUL_USE_AFTER_FREE,
         .subject = fmt::format("{} of {}", use->label, flight.model.name),
         .message = fmt::format("The buffer is {} of request {}, which {} queued and which has not "
                                "finished.",
                                use->label, flight.req_id, flight.submission.call),
         .history = {story.History().front(), flight.Tell()},
         .advice = "clean the buffer after the run's callback, or after removeNPU_request."});
  }
}

// Whoever feeds a repeating request is meant to change its input.
void Flights::Watch(Flight& flight) {
  if (flight.repeats) return;
  for (Flight::Use& use : flight.uses) {
    const auto writes_it = [&](const Flight::Use& each) {
      return each.is_written && Overlap(each.region, use.region);
    };
    if (use.region.buffer && std::ranges::none_of(flight.uses, writes_it)) {
      use.fingerprint = fingerprints_.Of(use.region);
    }
  }
}

void Flights::CheckAgainst(Flight& flight, Flight& other) {
  if (HaveOneId(flight, other) && !flight.is_declared && !other.is_declared) {
    findings_.Add(flight.submission,
                  {.kind = TRINITY_EMUL_DUPLICATE_REQUEST_ID,
                   .message = fmt::format("Two requests with the id {} are in flight, so their "
                                          "statistics and profiles cannot be told apart.",
                                          flight.req_id),
                   .history = {other.Tell(), {flight.Tell().text}},
                   .advice = "take each request's id from GET_NEXT_REQUEST."});
  }
  bool reported = false;
  for (Flight::Use& ours : flight.uses) {
    if (!ours.region.buffer && !HaveOneProcess(flight, other)) continue;
    for (Flight::Use& theirs : other.uses) {
      if (!(ours.is_written || theirs.is_written) || !Overlap(ours.region, theirs.region)) continue;
      // A change to these bytes would be this same mistake, so they are no longer watched.
      ours.fingerprint = theirs.fingerprint = std::nullopt;
      if (std::exchange(reported, true)) continue;
      Report(flight, ours, TRINITY_EMUL_SHARED_IN_FLIGHT,
             fmt::format("Request {} {} {} in {}, where request {}, still in flight, {} {}.",
                         flight.req_id, ours.is_written ? "writes" : "reads", ours.label,
                         PlaceOf(ours.region), other.req_id, theirs.is_written ? "writes" : "reads",
                         theirs.label),
             "wait for the earlier request, or give each its own memory for all that it writes.",
             &other);
    }
  }
}

void Flights::LookForChanges(Flight& flight) {
  for (Flight::Use& use : flight.uses) {
    if (!use.fingerprint) continue;
    if (fingerprints_.Of(use.region).value_or(*use.fingerprint) == use.fingerprint) continue;
    use.fingerprint.reset();
    Report(
        flight, use, TRINITY_EMUL_CHANGED_IN_FLIGHT,
        fmt::format("While request {} was in flight, something changed {} in {}.", flight.req_id,
                    use.label, PlaceOf(use.region)),
        "leave those bytes alone until the request has ended; put the next data somewhere else.");
  }
}

// Bytes may change and change back during a long run. Short runs are only looked at as they end.
void Flights::LookAgainSoon(Clock::duration delay) {
  next_look_ = timers_.After(delay, [this, ended_before = num_ended_] {
    const Clock::time_point start = timers_.Now();
    if (num_ended_ == ended_before) {
      for (Flight& flight : flights_) LookForChanges(flight);
    }
    if (flights_.empty()) {
      next_look_ = {};
    } else {
      LookAgainSoon(std::max<Clock::duration>(kLookPeriod, (timers_.Now() - start) * kRestPerLook));
    }
  });
}

}  // namespace trinity::emul
