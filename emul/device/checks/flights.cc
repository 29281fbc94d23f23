#include "emul/device/checks/flights.h"

#include <algorithm>

namespace trinity::emul {
namespace {

constexpr std::chrono::milliseconds kLookPeriod{10};
constexpr int kRestPerLook = 20;
constexpr size_t kMaxRecentChanges = 64;

bool Overlap(const Region& one, const Region& other) {
  return one.buffer->id == other.buffer->id && one.offset < other.offset + other.size &&
         other.offset < one.offset + one.size;
}

std::string PlaceOf(const Region& region) {
  return fmt::format("bytes {} to {} of buffer {}", region.offset, region.offset + region.size - 1,
                     region.buffer->id);
}

std::string TellSubmission(const Flight& flight) {
  return fmt::format("request {}, of {} on triv2-{}: submitted by {}", flight.req_id,
                     flight.model.Title(), flight.device, Tell(flight.submission));
}

}  // namespace

Cleanup Flights::Begin(Flight flight) {
  CheckSizes(flight);
  Watch(flight);
  for (Flight& other : flights_) CheckAgainst(flight, other);
  if (!next_look_) LookAgainSoon(kLookPeriod);
  return Cleanup([this, place = flights_.insert(flights_.end(), std::move(flight))] {
    LookForChanges(*place);
    flights_.erase(place);
    ++num_ended_;
  });
}

Finding Flights::About(const Flight& flight, const Flight::Use& use,
                       trinity_emul_finding_kind kind) const {
  const BufferStory* story = ledger_.FindBuffer(use.region.buffer->id);
  Finding finding{.kind = kind,
                  .who = flight.submission.who,
                  .call = flight.submission.call,
                  .subject = fmt::format("{} of {}", use.label, flight.model.name),
                  .history = story != nullptr ? story->History() : std::vector<std::string>()};
  finding.history.push_back(TellSubmission(flight));
  return finding;
}

// Also cuts each range down to its buffer.
void Flights::CheckSizes(Flight& flight) {
  std::vector<uint64_t> reported;
  for (Flight::Use& use : flight.uses) {
    Region& region = use.region;
    const BufferStory* story = ledger_.FindBuffer(region.buffer->id);
    // The program's range was checked when it was registered.
    const bool is_short = story != nullptr && &use != &flight.uses.back() &&
                          !RangeFits(region.offset, region.size, story->bytes_asked);
    if (is_short && std::ranges::find(reported, story->id) == reported.end()) {
      reported.push_back(story->id);
      Finding finding = About(flight, use, TRINITY_EMUL_SHORT_BUFFER);
      finding.message = fmt::format("Request {} has {} in {}, but only {} bytes were asked for.",
                                    flight.req_id, use.label, PlaceOf(region), story->bytes_asked);
      finding.advice = fmt::format("allocate at least {} bytes. Only rounding to pages hides this.",
                                   region.offset + region.size);
      findings_.Add(std::move(finding));
    }
    region.offset = std::min(region.offset, region.buffer->size);
    region.size = std::min(region.size, region.buffer->size - region.offset);
  }
  std::erase_if(flight.uses, [](const Flight::Use& use) { return use.region.size == 0; });
}

// Whoever feeds a repeating request is meant to change its input.
void Flights::Watch(Flight& flight) {
  if (!flight.is_blocking) return;
  for (Flight::Use& use : flight.uses) {
    const auto writes_it = [&](const Flight::Use& each) {
      return each.is_written && Overlap(each.region, use.region);
    };
    if (std::ranges::none_of(flight.uses, writes_it)) {
      use.fingerprint = fingerprints_.Of(use.region);
    }
  }
}

void Flights::CheckAgainst(Flight& flight, Flight& other) {
  if (flight.req_id == other.req_id && flight.device == other.device &&
      flight.submission.who.pid == other.submission.who.pid) {
    findings_.Add({.kind = TRINITY_EMUL_DUPLICATE_REQUEST_ID,
                   .who = flight.submission.who,
                   .call = flight.submission.call,
                   .message = fmt::format("Two requests with the id {} are in flight, so their "
                                          "statistics and profiles cannot be told apart.",
                                          flight.req_id),
                   .history = {TellSubmission(other), TellSubmission(flight)},
                   .advice = "take each request's id from GET_NEXT_REQUEST."});
  }
  bool reported = false;
  for (Flight::Use& ours : flight.uses) {
    for (Flight::Use& theirs : other.uses) {
      if (!(ours.is_written || theirs.is_written) || !Overlap(ours.region, theirs.region)) continue;
      // A change there is this mistake, and not another.
      ours.fingerprint = theirs.fingerprint = std::nullopt;
      if (std::exchange(reported, true)) continue;
      Finding finding = About(flight, ours, TRINITY_EMUL_SHARED_IN_FLIGHT);
      finding.message = fmt::format(
          "Request {} {} {} in {}, where request {}, still in flight, {} {}.", flight.req_id,
          ours.is_written ? "writes" : "reads", ours.label, PlaceOf(ours.region), other.req_id,
          theirs.is_written ? "writes" : "reads", theirs.label);
      finding.history.insert(finding.history.end() - 1, TellSubmission(other));
      finding.advice =
          "wait for the earlier request, or give each its own memory for all that it writes.";
      findings_.Add(std::move(finding));
    }
  }
}

void Flights::LookForChanges(Flight& flight) {
  for (Flight::Use& use : flight.uses) {
    if (!use.fingerprint) continue;
    if (fingerprints_.Of(use.region).value_or(*use.fingerprint) == use.fingerprint) continue;
    use.fingerprint.reset();
    Finding finding = About(flight, use, TRINITY_EMUL_CHANGED_IN_FLIGHT);
    finding.message = fmt::format("While request {} was in flight, something changed {} in {}.",
                                  flight.req_id, use.label, PlaceOf(use.region));
    finding.advice =
        "leave those bytes alone until the request has ended; put the next data somewhere else.";
    findings_.Add(std::move(finding));
    if (recent_changes_.size() == kMaxRecentChanges) recent_changes_.pop_front();
    recent_changes_.emplace_back(flight.submission.who.pid, flight.req_id);
  }
}

// Bytes may change and change back during a long run. Short runs are only looked at as they end.
void Flights::LookAgainSoon(Clock::duration delay) {
  next_look_ = timers_.After(delay, [this, ended_before = num_ended_] {
    const Clock::time_point start = timers_.Now();
    if (num_ended_ == ended_before) {
      for (Flight& flight : flights_) LookForChanges(flight);
    }
    if (flights_.empty()) return void(next_look_ = {});
    LookAgainSoon(std::max<Clock::duration>(kLookPeriod, (timers_.Now() - start) * kRestPerLook));
  });
}

bool Flights::TakeRecentChange(pid_t pid, int32_t req_id) {
  return std::erase(recent_changes_, std::pair(pid, req_id)) != 0;
}

}  // namespace trinity::emul
