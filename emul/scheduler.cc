#include "emul/scheduler.h"

#include <algorithm>

#include "base/log.h"

namespace trinity::emul {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr Milliseconds kDefaultTimeout{4000};
constexpr Milliseconds kForever = std::chrono::years(100);

bool GoesBefore(const Request& a, const Request& b) {
  const auto rank = [](const Request& request) {
    return std::min<uint32_t>(request.input.priority, TRINITY_REQ_PRIORITY_HIGH);
  };
  return rank(a) != rank(b) ? rank(a) > rank(b) : a.due < b.due;
}

bool IsCandidate(const Request& request, std::optional<uid_t> favoured) {
  return request.runnable() && request.who.uid == favoured.value_or(request.who.uid);
}

void GiveSlot(Request& request) {
  if (request.has_slot()) return;
  request.record->status = TRINITY_REQ_STATUS_RUNNING;
  request.record->dispatched = Clock::now();
}

Failure TimedOut(const Request& request) {
  if (!request.runnable()) return Fail(ECANCELED, "timed out: {}", request.why_it_never_runs);
  return Fail(ECANCELED, "timed out; on a slow machine, raise timeout_ms or device.timeout_scale");
}

}  // namespace

Clock::duration Scheduler::Patience(const Request& request) const {
  const Milliseconds asked(request.input.timeout_ms);
  const Milliseconds scaled =
      (asked.count() == 0 ? kDefaultTimeout : asked) * common_.settings.timeout_scale;
  return std::chrono::duration_cast<Clock::duration>(
      asked.count() < 0 ? kForever : std::min(scaled, kForever));
}

Status Scheduler::Submit(Request request) {
  const auto same_user = [&](const Request& other) { return other.who.uid == request.who.uid; };
  if (std::cmp_greater_equal(std::ranges::count_if(requests_, same_user), kMaxRequestsPerUser)) {
    return Fail(ENOMEM, "this user has {} requests here, which is the limit", kMaxRequestsPerUser);
  }
  // The driver sorts a timeout of 0 or less first.
  request.due =
      request.input.timeout_ms > 0 ? Clock::now() + Patience(request) : Clock::time_point();
  const auto position = requests_.insert(requests_.end(), std::move(request));
  instruments_.NoteQueued(*position, requests_.size());
  if (!caller_check_) {
    caller_check_ = common_.loop.After(Caller::kCheckPeriod, [this] { CheckOnCallers(); });
  }
  if (suspended_) {
    // The driver waits eleven times for a tenth of the timeout.
    position->timeout = common_.loop.After(Patience(*position) / 10 * 11, [this, position] {
      TimeOut(position,
              Fail(ETIMEDOUT, "the device is suspended; `triv2 control resume` resumes it"));
    });
  } else {
    Admit(position);
    Advance();
  }
  return {};
}

void Scheduler::Admit(Position request) {
  const trinity_ioctl_input& input = request->input;
  request->record =
      &stats_.AddRequest(request->who, {input.req_id, input.model_id, input.priority});
  request->timeout = {};
  if (input.output_mode < TRINITY_OUTPUT_CPU_INTR || input.output_mode > TRINITY_OUTPUT_HW) {
    End(request, Fail(ECANCELED, "output_mode must be 0, 1 or 2"));
  } else if (request->repeats()) {
    Answer(*request, {});
  } else {
    request->timeout = common_.loop.After(
        Patience(*request), [this, request] { TimeOut(request, TimedOut(*request)); });
  }
}

void Scheduler::Answer(Request& request, const Status& outcome) {
  request.caller = nullptr;
  answered_.emplace_back(std::exchange(request.complete, nullptr))(outcome);
}

// The last step after every change.
void Scheduler::Advance() {
  if (!suspended_) Dispatch();
  std::exchange(answered_, {}).clear();
}

void Scheduler::Dispatch() {
  const std::optional<uid_t> favoured = fair_share_.Favoured(requests_, last_served_);
  while (!running_) {
    auto next = ChooseNext(favoured);
    if (next == requests_.end()) next = ChooseNext(std::nullopt);
    if (next == requests_.end()) break;
    const Status started = Start(next);
    if (!started) End(next, Fail(ECANCELED, "{}", started.error().reason));
  }
  GiveOutSlots();
  if (running_ && ShouldPreempt(**running_, favoured)) runner_.Pause();
}

bool Scheduler::ShouldPreempt(const Request& running, std::optional<uid_t> favoured) const {
  const auto preempts = [&](const Request& request) {
    return request.urgent() && !request.repeats() && IsCandidate(request, favoured);
  };
  if (!IsCandidate(running, favoured)) return true;
  return !preempts(running) && std::ranges::any_of(requests_, preempts);
}

void Scheduler::GiveOutSlots() {
  size_t taken = std::ranges::count_if(requests_, &Request::has_slot);
  for (auto request = requests_.begin(); request != requests_.end() && taken < kSlots; ++request) {
    if (!request->has_slot()) ++taken;
    GiveSlot(*request);
  }
}

Scheduler::Position Scheduler::ChooseNext(std::optional<uid_t> favoured) {
  const auto none = requests_.end();
  auto blocking = none;
  auto repeating = none;
  for (auto request = requests_.begin(); request != none; ++request) {
    if (!IsCandidate(*request, favoured)) continue;
    if (request->repeats()) {
      if (repeating == none) repeating = request;
    } else if (blocking == none || GoesBefore(*request, *blocking)) {
      blocking = request;
    }
  }
  if (blocking == none) return repeating;
  return repeating == none || last_turn_repeated_ || blocking->urgent() ? blocking : repeating;
}

Status Scheduler::Start(Position request) {
  Work& work = request->work;
  // mRPsim has no other way to give us its profile, and the trace takes its records from there.
  const bool needs_file = common_.settings.backend == BackendKind::kMrpsim ||
                          instruments_.tracing() ||
                          (common_.settings.write_profile_files && !request->repeats());
  if (needs_file && !work.profile_file) {
    auto file = common_.profile_folder.Create(work.req_id, work.uid);
    if (file) {
      work.profile_file = std::move(*file);
    } else {
      log::Error("request {} gets no profile file: {}", work.req_id, file.error().reason);
    }
  }
  work.machine = common_.machines[device_];
  instruments_.NoteTurnStarted(*request);
  TRY(runner_.Start(work, [this](Result<Progress> progress) { OnProgress(std::move(progress)); }));
  GiveSlot(*request);
  running_ = request;
  last_turn_repeated_ = request->repeats();
  last_served_ = request->who.uid;
  return {};
}

void Scheduler::OnProgress(Result<Progress> progress) {
  const Position request = *std::exchange(running_, std::nullopt);
  Work& work = request->work;
  if (progress) instruments_.NoteTurnEnded(*request, *progress);
  if (!progress) {
    End(request, Failure(progress.error()));
  } else if (progress->paused_before) {
    work.first_instruction = *progress->paused_before;
    work.memo = progress->memo;
  } else if (request->repeats()) {
    work.first_instruction = 0;
    work.profile_file.reset();
    requests_.splice(requests_.end(), requests_, request);
  } else {
    if (!progress->file_complaint.empty()) {
      log::Error("request {} gets no profile file: {}", work.req_id, progress->file_complaint);
    } else if (work.profile_file && common_.settings.write_profile_files) {
      work.profile_file->Keep();
    }
    End(request, {}, std::move(progress->profile));
  }
  Advance();
}

void Scheduler::End(Position position, const Status& outcome, profile::ServedProfile profile) {
  if (running_ == position) {
    runner_.Abort();
    running_.reset();
  }
  Request request = std::move(*position);
  requests_.erase(position);
  instruments_.NoteEnded(request, outcome, requests_.size());
  if (!request.held_back()) {
    request.record->status = outcome ? TRINITY_REQ_STATUS_FINISHED : TRINITY_REQ_STATUS_ERROR;
    request.record->ended = Clock::now();
  }
  if (!request.held_back() && !request.repeats()) {
    std::unique_ptr<profile::ProfileFile>& file = request.work.profile_file;
    request.record->profile = common_.profiles.Insert(
        request.work.req_id, {std::move(profile), request.who.pid, request.who.uid, device_,
                              file && file->kept() ? std::move(file) : nullptr});
  }
  if (request.complete) {
    Answer(request, outcome);
  } else if (!outcome) {
    log::Error("triv2-{}: repeating request {} has ended: {}", device_, request.work.req_id,
               outcome.error().reason);
  }
}

void Scheduler::TimeOut(Position request, const Status& outcome) {
  request->timed_out = true;
  End(request, outcome);
  Advance();
}

size_t Scheduler::EndAll(const Filter& filter, const Status& outcome) {
  size_t count = 0;
  for (auto next = requests_.begin(); next != requests_.end();) {
    const auto request = next++;
    if (!filter(*request)) continue;
    End(request, outcome);
    ++count;
  }
  Advance();
  return count;
}

void Scheduler::Suspend() {
  suspended_ = true;
  if (running_) runner_.Pause();
}

void Scheduler::Resume() {
  suspended_ = false;
  for (auto next = requests_.begin(); next != requests_.end();) {
    const auto request = next++;
    if (request->held_back()) Admit(request);
  }
  Advance();
}

// Its Advance also starts and ends the slices of the fair share.
void Scheduler::CheckOnCallers() {
  for (auto next = requests_.begin(); next != requests_.end();) {
    const auto request = next++;
    if (request->caller == nullptr) continue;
    const Caller::State state = request->caller->CheckState();
    if (state == Caller::State::kGone) {
      End(request, Fail(ECANCELED, "the caller was killed"));
    } else if (state == Caller::State::kSignalled && request->held_back()) {
      End(request, Fail(EAGAIN, "a signal came while the device was suspended"));
    }
  }
  Advance();
  caller_check_ = requests_.empty()
                      ? Cleanup()
                      : common_.loop.After(Caller::kCheckPeriod, [this] { CheckOnCallers(); });
}

}  // namespace trinity::emul
