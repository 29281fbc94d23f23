#include "emul/device/scheduler.h"

#include <algorithm>

#include "base/log.h"

namespace trinity::emul {

Status Scheduler::Submit(Request request) {
  const auto same_user = [&](const auto& other) { return other.second.who.uid == request.who.uid; };
  if (std::cmp_greater_equal(std::ranges::count_if(requests_, same_user), kMaxRequestsPerUser)) {
    return Fail(ENOMEM, "this user has {} requests here, which is the limit", kMaxRequestsPerUser);
  }
  request.claim.runnable = request.why_it_never_runs.empty();
  request.run.terms.machine = common_.machines[device_];
  const Ticket ticket{++last_ticket_};
  Request& queued = requests_.emplace(ticket, std::move(request)).first->second;
  instruments_.NoteQueued(queued, requests_.size());
  if (!caller_check_) {
    caller_check_ = common_.timers.After(Call::kCheckPeriod, [this] { CheckOnCallers(); });
  }
  clock_.Hold();
  queue_.Add(ticket, queued.claim);
  Advance();
  return {};
}

void Scheduler::OnAdmitted(Ticket ticket) {
  Request& request = requests_.at(ticket);
  request.label.queued = Now();
  request.record = stats_.AddRequest(request.who, std::move(request.label));
  request.found_no_record = request.record == nullptr;
  if (request.claim.repeats && !request.found_no_record) Answer(request, {});
}

void Scheduler::OnSlotChanged(Ticket ticket, bool has_slot) {
  RequestRecord& record = *requests_.at(ticket).record;
  record.status = has_slot ? TRINITY_REQ_STATUS_RUNNING : TRINITY_REQ_STATUS_PENDING;
  record.dispatched = has_slot ? std::optional(Now()) : std::nullopt;
}

void Scheduler::StartTurn(Ticket ticket) {
  Request& request = requests_.at(ticket);
  instruments_.NoteTurnStarted(request);
  const bool wants_file =
      profiling_ && common_.settings.write_profile_files && !request.claim.repeats;
  if (clock_.counts_estimates()) {
    if (const auto timeout = queue_.TimeoutOfTurn()) request.run.terms.time_left = *timeout - Now();
    WatchForHang({}, 0);
  }
  request.has_started = true;
  on_runner_ = ticket;
  runner().Start(request.run, wants_file, [this](const Outcome& outcome) { OnOutcome(outcome); });
}

// The device's clock stands still during a run, so no timeout would end one that hangs. Counting
// looks, and not time, allows for our having been stopped ourselves.
void Scheduler::WatchForHang(std::chrono::nanoseconds processor_time, uint32_t idle_looks) {
  constexpr uint32_t kLooks = 10;
  const std::chrono::milliseconds limit(common_.settings.hang_limit_ms);
  if (idle_looks == kLooks) {
    const Request* hung = &requests_.at(*on_runner_);
    EndAll([&](const Request& request) { return &request == hung; },
           Fail(ECANCELED,
                "the back end has shown no progress for {} ms; if it is only slow, raise "
                "device.hang_limit_ms",
                limit.count()));
    return;
  }
  hang_check_ = common_.timers.After(limit / kLooks, [=, this] {
    const std::chrono::nanoseconds now = runner().Observe().processor_time;
    const bool has_worked = std::chrono::abs(now - processor_time) > std::chrono::milliseconds(1);
    if (has_worked) return WatchForHang(now, 0);
    WatchForHang(processor_time, idle_looks + 1);
  });
}

void Scheduler::AbortTurn() {
  if (!on_runner_) return;
  requests_.at(*on_runner_).estimated_cycles = runner().Observe().estimated_cycles;
  on_runner_.reset();
  hang_check_ = {};
  runner().Abort();
  just_aborted_ = true;
}

// Lets the chip's time for a run pass, and ends each request at the timeout that it meets on the
// way. False if that was the end of this one.
bool Scheduler::SpendDeviceTime(Ticket ticket, int64_t cycles) {
  Request& request = requests_.at(ticket);
  request.estimated_cycles = cycles;
  const Clock::time_point end = Now() + request.run.terms.TimeFor(cycles);
  for (auto timeout = queue_.NextTimeout(); timeout && *timeout < end;
       timeout = queue_.NextTimeout()) {
    clock_.MoveTo(*timeout);
    queue_.EndOverdue();
    if (!requests_.contains(ticket)) return false;
  }
  clock_.MoveTo(end);
  return true;
}

void Scheduler::OnOutcome(const Outcome& outcome) {
  const Ticket ticket = *std::exchange(on_runner_, std::nullopt);
  hang_check_ = {};
  // A paused turn costs nothing: what preempted it came at its start.
  const auto* finished = std::get_if<outcome::Finished>(&outcome);
  const auto* too_slow = std::get_if<outcome::TooSlow>(&outcome);
  if ((finished != nullptr || too_slow != nullptr) && clock_.counts_estimates()) {
    const int64_t cycles =
        finished != nullptr ? finished->profile->summary.total_cycles : too_slow->cycles;
    if (!SpendDeviceTime(ticket, cycles)) return Advance();
  }
  queue_.EndTurn(TakeOutcome(requests_.at(ticket), outcome));
  Advance();
}

Queue::Turn Scheduler::TakeOutcome(Request& request, const Outcome& outcome) {
  using enum Queue::Turn;
  if (const auto* paused = std::get_if<outcome::Paused>(&outcome)) {
    instruments_.NoteTurnPaused(request);
    request.run.terms.from = paused->at;
    return kPaused;
  }
  if (const auto* finished = std::get_if<outcome::Finished>(&outcome)) {
    instruments_.NoteTurnFinished(request, *finished->profile);
    request.run.terms.from = {};
    request.finished = *finished;
    return request.claim.repeats && !driver_.hw_mode_repeats ? kStalled : kFinished;
  }
  const std::string reason = ReasonOf(outcome);
  if (!std::holds_alternative<outcome::Refused>(outcome) || driver_.explains_faulty_programs) {
    request.answer = Fail(ECANCELED, "{}", reason);
    return kFailed;
  }
  request.why_it_never_runs = driver_.Blame("a faulty program shows only as a timeout", reason);
  log::Error("triv2-{}: request {} will not finish: {}", device_, request.run.terms.req_id,
             request.why_it_never_runs);
  return kStalled;
}

std::string Scheduler::ExplainTimeout(const Request& request) const {
  if (!request.why_it_never_runs.empty()) return "timed out: " + request.why_it_never_runs;
  std::string text =
      fmt::format("timed out after {:g} ms", Milliseconds(request.claim.patience).count());
  if (clock_.counts_estimates()) text += " of the device's time";
  if (request.estimated_cycles != 0) {
    text += fmt::format(", where the chip is estimated to take {:.3f} ms for the run alone",
                        Milliseconds(request.run.terms.TimeFor(request.estimated_cycles)).count());
  } else if (!request.has_started) {
    text += ", waiting behind other requests";
  }
  if (clock_.counts_estimates()) return text + "; raise timeout_ms";
  return text +
         "; set device.clock=device to count the chip's time and not this machine's, or raise "
         "timeout_ms or device.timeout_scale";
}

Status Scheduler::AnswerFor(const Request& request, Queue::Ending ending) const {
  switch (ending) {
    case Queue::Ending::kTimedOutHeldBack:
      return Fail(ETIMEDOUT, "the device is suspended; `triv2 control resume` resumes it");
    case Queue::Ending::kFoundNoSlot:
      return Fail(request.has_exact_ending ? TRINITY_EMUL_ENOSLOT : ECANCELED, "{}",
                  driver_.Blame("all eight command slots are taken",
                                "keep at most eight requests in flight, and try this one again"));
    case Queue::Ending::kTimedOut:
      return Fail(ECANCELED, "{}", ExplainTimeout(request));
    case Queue::Ending::kRemoved:
      if (request.answer && request.has_exact_ending && request.is_blocking()) {
        return Fail(TRINITY_EMUL_ESTOPPED, "the request was stopped");
      }
      return request.answer;
    default:
      return request.answer;
  }
}

void Scheduler::OnEnded(Ticket ticket, Queue::Ending ending) {
  const auto ended = requests_.extract(ticket);
  Request& request = ended.mapped();
  const Status answer = AnswerFor(request, ending);
  instruments_.NoteEnded(request, ending, answer, requests_.size());
  if (!request.held_back()) Record(request, answer);
  if (request.complete) {
    Answer(request, answer);
  } else if (!answer) {
    log::Error("triv2-{}: repeating request {} has ended: {}", device_, request.run.terms.req_id,
               answer.error().reason);
  }
  just_aborted_ = false;
}

void Scheduler::Record(Request& request, const Status& answer) {
  request.record->status = answer ? TRINITY_REQ_STATUS_FINISHED : TRINITY_REQ_STATUS_ERROR;
  request.record->ended = Now();
  if (request.claim.repeats || !profiling_) return;
  StoredProfile stored{.pid = request.who.pid, .uid = request.who.uid, .device = device_};
  if (answer && request.finished.profile) {
    stored.profile = request.finished.profile;
    stored.file = request.finished.file;
  }
  request.record->profile = common_.profiles.Insert(request.run.terms.req_id, std::move(stored));
}

void Scheduler::Answer(Request& request, const Status& answer) {
  request.call = nullptr;
  std::function<void()> tell = std::bind_front(std::exchange(request.complete, nullptr), answer);
  // Its caller must not get its buffers back while the run may still be writing to them.
  if (just_aborted_) tell = [this, tell] { runner().AfterAborts(tell); };
  answers_.push_back(std::move(tell));
}

// The last step after every change.
void Scheduler::Advance() {
  clock_.Hold();
  if (!driver_.makes_room_for_records) {
    Remove(
        &Request::found_no_record,
        Fail(ENOMEM, "{}",
             driver_.Blame("the device's 32 application records or 128 request records are in use",
                           "have a process close the device, which lets its records go")));
  }
  Remove([](const Request& request) { return request.has_bad_mode && !request.held_back(); },
         Fail(ECANCELED, "output_mode must be 0, 1 or 2"));
  queue_.Advance();
  if (!on_runner_) clock_.Release();
  const auto deadline = clock_.is_held() ? std::nullopt : queue_.NextDeadline();
  deadline_ = deadline ? common_.timers.After(*deadline - Now(), [this] { Advance(); }) : Cleanup();
  for (const auto& tell : std::exchange(answers_, {})) tell();
}

size_t Scheduler::Remove(const Filter& filter, const Status& answer) {
  size_t count = 0;
  for (auto next = requests_.begin(); next != requests_.end();) {
    auto& [ticket, request] = *next++;
    if (!filter(request)) continue;
    request.answer = answer;
    queue_.Remove(ticket);
    ++count;
  }
  return count;
}

size_t Scheduler::EndAll(const Filter& filter, const Status& answer) {
  const size_t count = Remove(filter, answer);
  Advance();
  return count;
}

void Scheduler::Suspend() { queue_.Suspend(); }

void Scheduler::Resume() {
  clock_.Hold();
  queue_.Resume();
  Advance();
}

void Scheduler::CheckOnCallers() {
  const auto is = [](const Request& request, Call::State state) {
    return request.call != nullptr && request.call->CheckState() == state;
  };
  Remove(
      [&](const Request& request) {
        return (driver_.drops_killed_callers || request.held_back()) &&
               is(request, Call::State::kGone);
      },
      Fail(ECANCELED, "the caller was killed"));
  Remove(
      [&](const Request& request) {
        return request.held_back() && is(request, Call::State::kSignalled);
      },
      Fail(EAGAIN, "a signal came while the device was suspended"));
  Advance();
  caller_check_ = requests_.empty()
                      ? Cleanup()
                      : common_.timers.After(Call::kCheckPeriod, [this] { CheckOnCallers(); });
}

}  // namespace trinity::emul
