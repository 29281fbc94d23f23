#include "host/run_queue.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <list>
#include <vector>

#include "base/log.h"

namespace trinity::host {

namespace {

// The device keeps 32 records of a process, and a run's profile goes with its record. Higher
// priorities always find room.
constexpr std::array<size_t, NPU_PRIORITY_HIGH + 1> kMaxSentRuns{12, 14, 16};
// So that every callback can fetch its profile. A run's thread may overtake those of all the others
// that are sent, and each of those lets another be sent before this run calls back.
static_assert(2 * kMaxSentRuns.back() <= 32);

// Lets the application reuse its input buffers at once. Device buffers are shared on purpose.
void CopyInputs(Run& run) {
  for (Operand& input : run.operands.inputs) {
    if (input.region.device || input.region.heap) continue;
    const ByteView bytes = input.region.bytes.first(input.conversion.CallerSize());
    input.region = Region::Of(Bytes(bytes.begin(), bytes.end()));
  }
}

// A failure has no caller to go to, so it is logged, and described as no outputs.
output_buffers ExecuteOrLog(const Run& run) {
  const Result<output_buffers> outputs = Execute(run);
  if (!outputs) log::Error("{}", outputs.error().reason);
  return outputs.value_or(output_buffers{});
}

bool SharesBytes(const std::vector<Operand>& some, const std::vector<Operand>& others) {
  return std::ranges::any_of(some, [&](const Operand& one) {
    return std::ranges::any_of(
        others, [&](const Operand& other) { return Overlap(one.region, other.region); });
  });
}

// Whether the results would differ if the two ran in another order.
bool DependOnOrder(const Run& one, const Run& other) {
  return (one.model == other.model && one.model->state_segment()) ||
         SharesBytes(one.operands.outputs, other.operands.outputs) ||
         SharesBytes(one.operands.outputs, other.operands.inputs) ||
         SharesBytes(one.operands.inputs, other.operands.outputs);
}

}  // namespace

struct QueuedRun {
  // kReady is on its way to the device, for the next free thread to send.
  enum Stage : uint8_t { kWaiting, kReady, kRunning, kFinished, kInCallback };

  Run run;  // empty from kFinished on, so that the callback's clean-up frees the model and buffers
  Callback callback;
  std::optional<npu_async_mode> mode;
  uint64_t number;  // how many were pushed before it
  int id = run.id;
  npu_constraint constraint = run.constraint;
  const DeviceModel* model = run.model.get();
  bool has_state = run.model->state_segment().has_value();
  std::vector<uint64_t> awaited;  // the earlier runs that must finish before it starts
  Stage stage = kWaiting;
  bool is_being_submitted = true;
  output_buffers outputs{};

  bool IsDroppable() const { return mode && stage == kWaiting; }

  bool StartsAfter(const QueuedRun& earlier) const {
    if (earlier.stage < kFinished && std::ranges::binary_search(awaited, earlier.number)) {
      return true;
    }
    if (earlier.constraint.priority < constraint.priority) return false;
    const bool drops = mode && mode != NPUASYNC_WAIT;
    return (drops && earlier.mode) || (earlier.stage == kWaiting && earlier.model == model);
  }

  // The device takes equal constraints in order, but their threads may overtake each other.
  bool CallsBackAfter(const QueuedRun& earlier) const {
    const bool is_equal = earlier.constraint.priority == constraint.priority &&
                          earlier.constraint.timeout_ms == constraint.timeout_ms;
    return earlier.stage != kWaiting && (is_equal || (has_state && earlier.model == model));
  }
};

struct RunQueue::State : std::enable_shared_from_this<State> {
  using Position = std::list<QueuedRun>::iterator;

  std::mutex mutex;
  std::condition_variable_any changed;
  std::condition_variable run_ready;
  std::list<QueuedRun> runs;  // in the order of their submission, until their callbacks return
  uint64_t pushed = 0;
  bool closed = false;
  std::vector<std::thread> threads;  // the first makes the callbacks, and the others send runs
  size_t num_senders = 0;
  std::thread::id callback_thread;

  bool InCallback() const { return std::this_thread::get_id() == callback_thread; }
  bool IsOver() const { return closed && runs.empty(); }
  size_t CountAt(QueuedRun::Stage stage) const {
    return std::ranges::count(runs, stage, &QueuedRun::stage);
  }
  bool HasRun(int id, QueuedRun::Stage up_to) const {
    return std::ranges::any_of(
        runs, [&](const QueuedRun& each) { return each.id == id && each.stage <= up_to; });
  }

  // Enough that each run that may be sent has one. Push calls this, as only it can report failure.
  void StartThreads() {
    threads.reserve(kMaxSentRuns.back() + 1);
    if (threads.empty()) {
      callback_thread = threads.emplace_back(&State::CallBack, shared_from_this()).get_id();
    }
    if (num_senders > runs.size() || num_senders == kMaxSentRuns.back()) return;
    threads.emplace_back(&State::SendRuns, shared_from_this());
    ++num_senders;
  }

  // The last step after every change.
  void Advance() {
    size_t sent = runs.size() - CountAt(QueuedRun::kWaiting);
    for (const auto priority : {NPU_PRIORITY_HIGH, NPU_PRIORITY_MID, NPU_PRIORITY_LOW}) {
      for (auto next = runs.begin(); next != runs.end() && sent < kMaxSentRuns[priority]; ++next) {
        if (next->stage != QueuedRun::kWaiting || next->constraint.priority != priority) continue;
        const auto holds_it = [&](const QueuedRun& earlier) { return next->StartsAfter(earlier); };
        if (std::any_of(runs.begin(), next, holds_it)) continue;
        next->stage = QueuedRun::kReady;
        ++sent;
        run_ready.notify_one();
      }
    }
    if (IsOver()) run_ready.notify_all();
    changed.notify_all();
  }

  void SendRuns() {
    BlockProcessSignals();
    std::unique_lock lock(mutex);
    while (true) {
      run_ready.wait(lock, [&] { return IsOver() || CountAt(QueuedRun::kReady) > 0; });
      if (IsOver()) return;
      QueuedRun& entry = *std::ranges::find(runs, QueuedRun::kReady, &QueuedRun::stage);
      entry.stage = QueuedRun::kRunning;
      lock.unlock();
      entry.outputs = ExecuteOrLog(entry.run);
      lock.lock();
      entry.stage = QueuedRun::kFinished;
      entry.run = {};
      Advance();
    }
  }

  Position NextToCallBack() {
    for (auto next = runs.begin(); next != runs.end(); ++next) {
      if (next->stage != QueuedRun::kFinished || next->is_being_submitted) continue;
      const auto holds_it = [&](const QueuedRun& earlier) { return next->CallsBackAfter(earlier); };
      if (std::none_of(runs.begin(), next, holds_it)) return next;
    }
    return runs.end();
  }

  void CallBack() {
    BlockProcessSignals();
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return IsOver() || NextToCallBack() != runs.end(); });
      if (IsOver()) return;
      const auto entry = NextToCallBack();
      entry->stage = QueuedRun::kInCallback;
      lock.unlock();
      const auto [function, data] = entry->callback;
      if (function != nullptr) function(&entry->outputs, entry->id, data);
      lock.lock();
      runs.erase(entry);
      Advance();
    }
  }
};

RunQueue::RunQueue() : state_(std::make_shared<State>()) {}

RunQueue::~RunQueue() { Close(); }

Status RunQueue::Push(Run run, Callback callback, std::optional<npu_async_mode> mode,
                      Cleanup submission) {
  CopyInputs(run);
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  if (mode == NPUASYNC_DROP_NEW && std::ranges::any_of(state.runs, &QueuedRun::IsDroppable)) {
    return Fail(EBUSY, "NPUASYNC_DROP_NEW dropped this input, as an earlier one is still waiting");
  }
  if (mode == NPUASYNC_DROP_OLD) {
    state.runs.remove_if(
        [](const QueuedRun& each) { return each.IsDroppable() && !each.is_being_submitted; });
    state.Advance();
  }
  const auto has_room = [&] {
    return state.closed ||
           state.runs.size() - state.CountAt(QueuedRun::kInCallback) < kMaxQueuedRuns;
  };
  if (!has_room() && state.InCallback()) {
    return Fail(EAGAIN, "{} runs are waiting, and a callback cannot wait for room", kMaxQueuedRuns);
  }
  state.changed.wait(lock, has_room);
  if (state.closed) return Fail(ESHUTDOWN, "the handle is being released");
  state.StartThreads();
  QueuedRun added{std::move(run), callback, mode, state.pushed++};
  for (const QueuedRun& earlier : state.runs) {
    if (earlier.stage < QueuedRun::kFinished && DependOnOrder(earlier.run, added.run)) {
      added.awaited.push_back(earlier.number);
    }
  }
  QueuedRun& entry = state.runs.emplace_back(std::move(added));
  state.Advance();
  // The run counts as unfinished now, and must not be reported before the submission is over.
  lock.unlock();
  submission = {};
  lock.lock();
  entry.is_being_submitted = false;
  state.changed.notify_all();
  return {};
}

bool RunQueue::IsUnfinished(int id) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->HasRun(id, QueuedRun::kFinished);
}

Status RunQueue::Await(int id) {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  if (!state.InCallback()) {
    state.changed.wait(lock, [&] { return !state.HasRun(id, QueuedRun::kInCallback); });
  } else if (state.HasRun(id, QueuedRun::kFinished)) {
    return Fail(EBUSY, "request {} has yet to call back, and a callback cannot wait for that", id);
  }
  return {};
}

Status RunQueue::AwaitRunsOf(const DeviceModel& model, const std::stop_token& stop) {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  const auto any_before = [&, pushed = state.pushed](QueuedRun::Stage stage) {
    return std::ranges::any_of(state.runs, [&](const QueuedRun& each) {
      return each.model == &model && each.number < pushed && each.stage < stage;
    });
  };
  // A run that has not been sent may be waiting for this very callback to return.
  if (state.InCallback() && any_before(QueuedRun::kReady)) {
    return Fail(EBUSY,
                "the model has state and earlier runs of it are waiting, and a callback cannot "
                "wait for those; make this call elsewhere, or as NPU_INFER_NON_BLOCKING");
  }
  if (state.changed.wait(lock, stop, [&] { return !any_before(QueuedRun::kFinished); })) return {};
  return Fail(ECANCELED, "the run was stopped while it waited for the model's earlier runs");
}

void RunQueue::Close() {
  std::unique_lock lock(state_->mutex);
  state_->closed = true;
  state_->Advance();
  std::vector<std::thread> threads = std::exchange(state_->threads, {});
  const bool in_callback = state_->InCallback();
  lock.unlock();
  for (std::thread& thread : threads) {
    if (in_callback) {
      thread.detach();
    } else {
      thread.join();
    }
  }
}

}  // namespace trinity::host
