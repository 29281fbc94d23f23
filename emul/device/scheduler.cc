#include "emul/device/scheduler.h"

#include <algorithm>

#include "base/log.h"

namespace trinity::emul {
namespace {

Status AnswerFor(const Request& request, Queue::Ending ending) {
  if (ending == Queue::Ending::kTimedOutHeldBack) {
    return Fail(ETIMEDOUT, "the device is suspended; `triv2 control resume` resumes it");
  }
  if (ending != Queue::Ending::kTimedOut) return request.outcome.map([](const Outcome&) {});
  if (!request.claim.runnable) return Fail(ECANCELED, "timed out: {}", request.why_it_never_runs);
  return Fail(ECANCELED, "timed out; on a slow machine, raise timeout_ms or device.timeout_scale");
}

}  // namespace

Status Scheduler::Submit(Request request) {
  const auto same_user = [&](const auto& other) { return other.second.who.uid == request.who.uid; };
  if (std::cmp_greater_equal(std::ranges::count_if(requests_, same_user), kMaxRequestsPerUser)) {
    return Fail(ENOMEM, "this user has {} requests here, which is the limit", kMaxRequestsPerUser);
  }
  request.claim.runnable = request.why_it_never_runs == nullptr;
  request.run.terms.machine = common_.machines[device_];
  const Ticket ticket{++last_ticket_};
  Request& queued = requests_.emplace(ticket, std::move(request)).first->second;
  instruments_.NoteQueued(queued, requests_.size());
  if (!caller_check_) {
    caller_check_ = common_.timers.After(Call::kCheckPeriod, [this] { CheckOnCallers(); });
  }
  queue_.Add(ticket, queued.claim);
  Advance();
  return {};
}

void Scheduler::OnAdmitted(Ticket ticket) {
  Request& request = requests_.at(ticket);
  request.label.queued = Now();
  request.record = &stats_.AddRequest(request.who, std::move(request.label));
  if (request.claim.repeats) Answer(request, {});
}

void Scheduler::OnSlotChanged(Ticket ticket, bool has_slot) {
  RequestRecord& record = *requests_.at(ticket).record;
  record.status = has_slot ? TRINITY_REQ_STATUS_RUNNING : TRINITY_REQ_STATUS_PENDING;
  record.dispatched = has_slot ? std::optional(Now()) : std::nullopt;
}

void Scheduler::StartTurn(Ticket ticket) {
  Request& request = requests_.at(ticket);
  instruments_.NoteTurnStarted(request);
  const bool wants_file = common_.settings.write_profile_files && !request.claim.repeats;
  runner().Start(request.run, wants_file, [this, &request](Result<Outcome> outcome) {
    OnOutcome(request, std::move(outcome));
  });
}

void Scheduler::AbortTurn() {
  runner().Abort();
  just_aborted_ = true;
}

void Scheduler::OnOutcome(Request& request, Result<Outcome> outcome) {
  using enum Queue::Turn;
  const Queue::Turn turn = !outcome ? kFailed : outcome->paused_at ? kPaused : kFinished;
  if (outcome) {
    instruments_.NoteTurnEnded(request, *outcome);
    request.run.terms.from = outcome->paused_at.value_or(Checkpoint());
  }
  request.outcome = std::move(outcome);
  queue_.EndTurn(turn);
  Advance();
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
  if (request.claim.repeats) return;
  StoredProfile stored{.pid = request.who.pid, .uid = request.who.uid, .device = device_};
  if (answer && request.outcome->profile) {
    stored.profile = request.outcome->profile;
    stored.file = request.outcome->file;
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
  Remove([](const Request& request) { return request.has_bad_mode && !request.held_back(); },
         Fail(ECANCELED, "output_mode must be 0, 1 or 2"));
  queue_.Advance();
  const std::optional<Clock::time_point> deadline = queue_.NextDeadline();
  deadline_ = deadline ? common_.timers.After(*deadline - Now(), [this] { Advance(); }) : Cleanup();
  for (const auto& tell : std::exchange(answers_, {})) tell();
}

size_t Scheduler::Remove(const Filter& filter, const Status& answer) {
  size_t count = 0;
  for (auto next = requests_.begin(); next != requests_.end();) {
    auto& [ticket, request] = *next++;
    if (!filter(request)) continue;
    request.outcome = answer.map([] { return Outcome(); });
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
  queue_.Resume();
  Advance();
}

void Scheduler::CheckOnCallers() {
  const auto is = [](const Request& request, Call::State state) {
    return request.call != nullptr && request.call->CheckState() == state;
  };
  Remove([&](const Request& request) { return is(request, Call::State::kGone); },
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
