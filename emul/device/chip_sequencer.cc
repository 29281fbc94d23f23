// device.clock=device: the Chip decides when requests run and end, and the host follows it.
//
// The runner has two kinds of task. It estimates a run when the chip comes to start it, and it
// computes the runs in the order in which the chip ends them, so that one run can use another's
// results. A request is answered when both the chip and the host have finished it.
#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "emul/device/chip.h"
#include "emul/device/hang_watch.h"
#include "emul/device/sequencer.h"

namespace trinity::emul {
namespace {

using profile::RequestOutcome;

// The simulation plays every turn of a repeating request, and could not keep up with shorter ones.
constexpr Clock::duration kShortestRepeat = std::chrono::microseconds(100);

// Where one instruction's computation has ended and another's is to come.
std::vector<Clock::duration> PausePointsOf(const RunProfile& profile, const RunTerms& terms) {
  std::vector<Clock::duration> points;
  std::optional<int64_t> instruction;
  int64_t end = 0;
  for (size_t at = 0; at < profile.records.size(); at += sizeof(triv2_op_profile)) {
    const auto record = Load<triv2_op_profile>(ByteView(profile.records).subspan(at));
    const bool is_transfer = record.dram_read != 0 || record.dram_write != 0;
    if (is_transfer) continue;
    if (instruction && *instruction != record.prog_seq) points.push_back(terms.TimeFor(end));
    instruction = +record.prog_seq;
    end = record.end_cycles;
  }
  std::ranges::sort(points);
  return points;
}

// The start of npubin_meta. Only workers parse a model, so the device takes these as mere labels.
struct HeaderStart {
  uint64_t versions[3];
  char name[128];
  uint64_t others[3];
  uint64_t size;
};

profile::ModelKey ModelKeyOf(const Request& request) {
  const Region& header = request.run.metadata;
  HeaderStart meta{};
  const bool has_header = header.size >= sizeof meta &&
                          ReadAt(header.buffer->fd.get(), header.offset, MutableBytesOf(meta));
  const std::string_view name = has_header ? FieldText(meta.name) : "";
  if (name.empty()) return {fmt::format("model {:#x}", request.label.model_id)};
  return {std::string(name), meta.size};
}

class ChipSequencer final : public Sequencer, private Chip::Listener {
 public:
  explicit ChipSequencer(const Context& context) : context_(context) {}

  void CatchUp() override {
    now_ = timers_.Now();
    chip_.RunUntil(now_);
  }

  void Add(Ticket ticket) override;
  void Remove(Ticket ticket) override;
  void Suspend() override;
  void Resume() override;
  std::optional<Clock::time_point> Advance() override;
  bool suspended() const override { return suspended_; }

 private:
  struct Job {
    Request& request;
    profile::TimingLog::Entry entry;
    bool has_arrived = false;  // on the chip's timeline
    bool is_computed = false;  // for the turn that the chip has not finished yet
    std::optional<Clock::time_point> finished_at;  // on the chip, if the host has yet to finish
  };

  struct Task {
    enum class Kind { kEstimate, kCompute };

    Kind kind;
    Ticket ticket;

    bool operator==(const Task&) const = default;
  };

  void OnArrived(Ticket ticket) override;
  void OnSlotChanged(Ticket ticket, bool has_slot) override;
  void OnTurnStarted(Ticket ticket, Clock::duration done) override;
  void OnTurnEnded(Ticket ticket, Queue::Turn turn) override;
  void OnEnded(Ticket ticket, Queue::Ending ending) override;

  // Null for a request that has been removed, which the chip may not have heard of yet.
  Job* FindJob(Ticket ticket);
  std::optional<Task> MostUrgentTask();
  void Start(Task task);
  void OnOutcome(const Outcome& outcome);
  void TakeEstimate(Ticket ticket, const Outcome& outcome);
  void TakeResult(Ticket ticket, const Outcome& outcome);
  void OnHang();
  void Conclude(Ticket ticket, Queue::Ending ending, Clock::time_point time);

  const Context context_;
  Owner& owner_ = context_.owner;
  DeviceInstruments& instruments_ = context_.instruments;
  Timers& timers_ = context_.common.timers;
  const Settings& settings_ = context_.common.settings;
  profile::TimingLog& log_ = context_.common.timing_logs[context_.device];
  Chip chip_{*this, context_.rules()};
  HangWatch hang_watch_{timers_, context_.runner(),
                        std::chrono::milliseconds(settings_.hang_limit_ms), [this] { OnHang(); }};
  Clock::time_point now_;  // the host's time at the last CatchUp; the chip may be behind it
  bool suspended_ = false;
  std::map<Ticket, Job> jobs_;
  std::deque<Ticket> uncomputed_;  // finished on the chip, in that order, but not on the host
  std::optional<Task> task_;       // the runner's
};

// The chip may be waiting for an estimate, so what is certain of a new request is recorded at once.
void ChipSequencer::Add(Ticket ticket) {
  Request& request = owner_.Find(ticket);
  jobs_.emplace(ticket, Job{request, log_.NewEntry(ModelKeyOf(request), request.run.terms.req_id)});
  request.turn.queued = now_;
  chip_.Add(now_, ticket, request.claim);
  if (suspended_) return;
  owner_.OnAdmitted(ticket, now_);
  if (jobs_.size() <= Queue::kSlots) owner_.OnSlotChanged(ticket, true, now_);
}

void ChipSequencer::Remove(Ticket ticket) {
  Job& job = jobs_.at(ticket);
  if (!job.has_arrived) OnArrived(ticket);
  log_.NoteEnded(job.entry, OutcomeOf(Queue::Ending::kRemoved, job.request.answer), chip_.now());
  chip_.Remove(now_, ticket);
  Conclude(ticket, Queue::Ending::kRemoved, now_);
}

void ChipSequencer::Suspend() {
  suspended_ = true;
  chip_.Suspend(now_);
}

void ChipSequencer::Resume() {
  suspended_ = false;
  chip_.Resume(now_);
  for (const auto& [ticket, job] : jobs_) {
    if (job.request.held_back()) owner_.OnAdmitted(ticket, now_);
  }
}

std::optional<Clock::time_point> ChipSequencer::Advance() {
  CatchUp();
  const std::optional<Task> urgent = MostUrgentTask();
  if (!task_ && urgent) Start(*urgent);
  if (task_ != urgent && task_->kind == Task::Kind::kCompute) context_.runner().Pause();
  return chip_.NextEvent();
}

ChipSequencer::Job* ChipSequencer::FindJob(Ticket ticket) {
  const auto found = jobs_.find(ticket);
  return found != jobs_.end() ? &found->second : nullptr;
}

std::optional<ChipSequencer::Task> ChipSequencer::MostUrgentTask() {
  if (const auto awaited = chip_.Awaited()) return Task{Task::Kind::kEstimate, *awaited};
  if (!uncomputed_.empty()) return Task{Task::Kind::kCompute, uncomputed_.front()};
  const std::optional<Ticket> running = chip_.Running();
  const Job* job = running ? FindJob(*running) : nullptr;
  if (job == nullptr || job->is_computed || chip_.IsRunningInVain()) return std::nullopt;
  return Task{Task::Kind::kCompute, *running};
}

void ChipSequencer::Start(Task task) {
  Request& request = jobs_.at(task.ticket).request;
  // Other back ends know a run's cycles only when they have computed it.
  const bool only_estimates =
      task.kind == Task::Kind::kEstimate && TraitsOf(settings_.backend).estimates_beforehand;
  request.run.terms.skips_computing = only_estimates || !settings_.compute;
  task_ = task;
  hang_watch_.Start();
  context_.runner().Start(request.run, !only_estimates && owner_.WantsProfileFile(request),
                          [this](const Outcome& outcome) { OnOutcome(outcome); });
}

void ChipSequencer::OnOutcome(const Outcome& outcome) {
  const Task task = *std::exchange(task_, std::nullopt);
  hang_watch_.Stop();
  if (task.kind == Task::Kind::kEstimate) {
    TakeEstimate(task.ticket, outcome);
  } else {
    CatchUp();
    if (jobs_.contains(task.ticket)) TakeResult(task.ticket, outcome);
  }
  owner_.Advance();
}

void ChipSequencer::TakeEstimate(Ticket ticket, const Outcome& outcome) {
  Job& job = jobs_.at(ticket);
  Request& request = job.request;
  const auto* finished = std::get_if<outcome::Finished>(&outcome);
  if (finished == nullptr) {
    return chip_.SetEstimate(ticket, {.ending = context_.FailedTurn(request, outcome)});
  }
  request.estimate = finished->profile;
  request.estimated_cycles = finished->profile->summary.total_cycles;
  if (!TraitsOf(settings_.backend).estimates_beforehand) {
    request.finished = *finished;
    job.is_computed = true;
  }
  Clock::duration length = request.run.terms.TimeFor(request.estimated_cycles);
  if (request.claim.repeats) length = std::max(length, kShortestRepeat);
  chip_.SetEstimate(ticket, {length, PausePointsOf(*request.estimate, request.run.terms),
                             context_.FinishedTurn(request)});
}

void ChipSequencer::TakeResult(Ticket ticket, const Outcome& outcome) {
  Job& job = jobs_.at(ticket);
  Request& request = job.request;
  if (const auto* paused = std::get_if<outcome::Paused>(&outcome)) {
    request.run.terms.from = paused->at;
    return;
  }
  const auto* finished = std::get_if<outcome::Finished>(&outcome);
  if (finished == nullptr) {
    request.answer = Fail(ECANCELED, "{}", ReasonOf(outcome));
    return Remove(ticket);
  }
  request.run.terms.from = {};
  request.finished = *finished;
  job.is_computed = std::erase(uncomputed_, ticket) == 0;
  if (job.finished_at) Conclude(ticket, Queue::Ending::kFinished, *job.finished_at);
}

void ChipSequencer::OnHang() {
  const Ticket ticket = task_->ticket;
  CatchUp();
  if (Job* job = FindJob(ticket)) {
    job->request.answer = Fail(ECANCELED,
                               "the back end has shown no progress for {} ms; if it is only slow, "
                               "raise device.hang_limit_ms",
                               settings_.hang_limit_ms);
    Remove(ticket);
  }
  owner_.Advance();
}

void ChipSequencer::OnArrived(Ticket ticket) {
  Job* job = FindJob(ticket);
  if (job == nullptr) return;
  job->has_arrived = true;
  log_.NoteArrived(job->entry, chip_.now());
}

void ChipSequencer::OnSlotChanged(Ticket ticket, bool has_slot) {
  if (jobs_.contains(ticket)) owner_.OnSlotChanged(ticket, has_slot, chip_.now());
}

void ChipSequencer::OnTurnStarted(Ticket ticket, Clock::duration done) {
  Job* job = FindJob(ticket);
  if (job == nullptr) return;
  job->request.has_started = true;
  log_.NoteTurnStarted(job->entry, chip_.now());
  instruments_.NoteTurnStarted(job->request, chip_.now(), done);
}

void ChipSequencer::OnTurnEnded(Ticket ticket, Queue::Turn turn) {
  Job* job = FindJob(ticket);
  if (job == nullptr || turn == Queue::Turn::kFailed) return;
  Request& request = job->request;
  // Without an estimate it is a faulty program, which now waits for its timeout.
  if (turn == Queue::Turn::kPaused || !request.estimate) {
    log_.NoteTurnPaused(job->entry, chip_.now());
    return instruments_.NoteTurnPaused(request, chip_.now());
  }
  log_.NoteEnded(job->entry, RequestOutcome::kFinished, chip_.now());
  instruments_.NoteTurnFinished(request, *request.estimate, chip_.now());
  // A host that cannot keep up with a repeating request leaves some of its turns out.
  if (!std::exchange(job->is_computed, false) &&
      std::ranges::find(uncomputed_, ticket) == uncomputed_.end()) {
    uncomputed_.push_back(ticket);
  }
  if (!request.claim.repeats) return;
  instruments_.CountFinished(*request.estimate);
  if (turn == Queue::Turn::kFinished) log_.NoteArrived(job->entry, chip_.now());
}

void ChipSequencer::OnEnded(Ticket ticket, Queue::Ending ending) {
  Job* job = FindJob(ticket);
  if (job == nullptr) return;
  if (ending != Queue::Ending::kFinished) {
    log_.NoteEnded(job->entry, OutcomeOf(ending, job->request.answer), chip_.now());
  } else if (!job->request.finished.profile) {
    job->finished_at = chip_.now();
    return;
  }
  Conclude(ticket, ending, chip_.now());
}

// `time` is when the request ended on the chip.
void ChipSequencer::Conclude(Ticket ticket, Queue::Ending ending, Clock::time_point time) {
  Request& request = jobs_.extract(ticket).mapped().request;
  std::erase(uncomputed_, ticket);
  if (task_ && task_->ticket == ticket) {
    task_.reset();
    hang_watch_.Stop();
    context_.runner().Abort();
    request.was_aborted = true;
  }
  if (ending == Queue::Ending::kFinished) instruments_.CountFinished(*request.estimate);
  if (const Clock::duration delay = timers_.Now() - time;
      ending != Queue::Ending::kRemoved && delay > profile::kLateAfter) {
    log_.NoteLateCall(delay);
    instruments_.CountLateCall();
  }
  owner_.OnEnded(ticket, ending, time);
}

}  // namespace

std::unique_ptr<Sequencer> MakeChipSequencer(const Sequencer::Context& context) {
  return std::make_unique<ChipSequencer>(context);
}

}  // namespace trinity::emul
