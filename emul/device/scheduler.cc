#include "emul/device/scheduler.h"

#include <algorithm>

#include "base/log.h"

namespace trinity::emul {

Scheduler::Scheduler(Common& common, uint32_t device, Stats& stats, DeviceInstruments& instruments)
    : common_(common), device_(device), stats_(stats), instruments_(instruments) {
  const Sequencer::Context context{*this, common, device, instruments};
  sequencer_ = has_chip_clock() ? MakeChipSequencer(context) : MakeHostSequencer(context);
}

Status Scheduler::Submit(Request request) {
  const auto same_user = [&](const auto& other) { return other.second.who.uid == request.who.uid; };
  if (std::cmp_greater_equal(std::ranges::count_if(requests_, same_user), kMaxRequestsPerUser)) {
    return Fail(ENOMEM, "this user has {} requests here, which is the limit", kMaxRequestsPerUser);
  }
  request.claim.runnable = request.why_it_never_runs.empty();
  request.run.terms.machine = common_.machines[device_];
  const Ticket ticket{++last_ticket_};
  sequencer_->CatchUp();
  requests_.emplace(ticket, std::move(request));
  instruments_.NoteQueued(requests_.size());
  if (!caller_check_) {
    caller_check_ = common_.timers.After(Call::kCheckPeriod, [this] { CheckOnCallers(); });
  }
  sequencer_->Add(ticket);
  Advance();
  return {};
}

void Scheduler::OnAdmitted(Ticket ticket, Clock::time_point time) {
  Request& request = requests_.at(ticket);
  request.label.queued = time;
  request.record = stats_.AddRequest(request.who, std::move(request.label));
  request.found_no_record = request.record == nullptr;
  if (request.claim.repeats && !request.found_no_record) Answer(request, {});
}

void Scheduler::OnSlotChanged(Ticket ticket, bool has_slot, Clock::time_point time) {
  RequestRecord* record = requests_.at(ticket).record;
  if (record == nullptr) return;  // there was no room for one, so the request is about to fail
  record->status = has_slot ? TRINITY_REQ_STATUS_RUNNING : TRINITY_REQ_STATUS_PENDING;
  record->dispatched = has_slot ? std::optional(time) : std::nullopt;
}

bool Scheduler::WantsProfileFile(const Request& request) const {
  return profiling_ && common_.settings.write_profile_files && !request.claim.repeats;
}

std::string Scheduler::ExplainTimeout(const Request& request) const {
  if (!request.why_it_never_runs.empty()) return "timed out: " + request.why_it_never_runs;
  std::string text =
      fmt::format("timed out after {:g} ms", Milliseconds(request.claim.patience).count());
  if (has_chip_clock()) text += " of the device's time";
  if (request.estimated_cycles != 0) {
    text += fmt::format(", where the chip is estimated to take {:.3f} ms for the run alone",
                        Milliseconds(request.run.terms.TimeFor(request.estimated_cycles)).count());
  } else if (!request.has_started) {
    text += ", waiting behind other requests";
  }
  if (has_chip_clock()) return text + "; raise timeout_ms";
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

void Scheduler::OnEnded(Ticket ticket, Queue::Ending ending, Clock::time_point time) {
  const auto ended = requests_.extract(ticket);
  Request& request = ended.mapped();
  const Status answer = AnswerFor(request, ending);
  instruments_.NoteEnded(request, ending, requests_.size(), time);
  if (!request.held_back()) Record(request, answer, time);
  if (request.complete) {
    Answer(request, answer);
  } else if (!answer) {
    log::Error("triv2-{}: repeating request {} has ended: {}", device_, request.run.terms.req_id,
               answer.error().reason);
  }
}

void Scheduler::Record(Request& request, const Status& answer, Clock::time_point time) {
  request.record->status = answer ? TRINITY_REQ_STATUS_FINISHED : TRINITY_REQ_STATUS_ERROR;
  request.record->ended = time;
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
  if (request.was_aborted) tell = [this, tell] { common_.runners[device_]->AfterAborts(tell); };
  answers_.push_back(std::move(tell));
}

// The last step after every change.
void Scheduler::Advance() {
  if (!driver_.makes_room_for_records) {
    Remove(
        &Request::found_no_record,
        Fail(ENOMEM, "{}",
             driver_.Blame("the device's 32 application records or 128 request records are in use",
                           "have a process close the device, which lets its records go")));
  }
  Remove([](const Request& request) { return request.has_bad_mode && !request.held_back(); },
         Fail(ECANCELED, "output_mode must be 0, 1 or 2"));
  const std::optional<Clock::time_point> next = sequencer_->Advance();
  Timers& timers = common_.timers;
  deadline_ = next ? timers.After(*next - timers.Now(), [this] { Advance(); }) : Cleanup();
  for (const auto& tell : std::exchange(answers_, {})) tell();
}

size_t Scheduler::Remove(const Filter& filter, const Status& answer) {
  size_t count = 0;
  for (auto next = requests_.begin(); next != requests_.end();) {
    auto& [ticket, request] = *next++;
    if (!filter(request)) continue;
    request.answer = answer;
    request.finished = {};
    sequencer_->Remove(ticket);
    ++count;
  }
  return count;
}

size_t Scheduler::EndAll(const Filter& filter, const Status& answer) {
  sequencer_->CatchUp();
  const size_t count = Remove(filter, answer);
  Advance();
  return count;
}

void Scheduler::Suspend() {
  sequencer_->CatchUp();
  sequencer_->Suspend();
  Advance();
}

void Scheduler::Resume() {
  sequencer_->CatchUp();
  sequencer_->Resume();
  Advance();
}

void Scheduler::CheckOnCallers() {
  sequencer_->CatchUp();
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
