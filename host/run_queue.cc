#include "host/run_queue.h"

#include <algorithm>
#include <condition_variable>
#include <list>

#include "base/log.h"

namespace trinity::host {

struct QueuedRun {
  Run run;
  Callback callback;
  bool droppable;
  uint64_t number;  // how many were pushed before it
};

namespace {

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

}  // namespace

struct RunQueue::State {
  std::mutex mutex;
  std::condition_variable changed;
  std::list<QueuedRun> waiting;
  int running = 0;    // the id of the run on the device, or 0
  int notifying = 0;  // the id of the run whose callback is in progress, or 0
  const DeviceModel* running_model = nullptr;
  uint64_t running_number = 0;
  uint64_t pushed = 0;
  size_t submitting = 0;
  bool closed = false;
  std::thread thread;  // started by the first run
  std::thread::id thread_id;

  bool InCallback() const { return std::this_thread::get_id() == thread_id; }
  bool IsUnfinished(int id) const {
    return running == id ||
           std::ranges::any_of(waiting, [&](const QueuedRun& each) { return each.run.id == id; });
  }

  bool HasRunBefore(uint64_t number, const DeviceModel& model) const {
    return (running_model == &model && running_number < number) ||
           std::ranges::any_of(waiting, [&](const QueuedRun& each) {
             return each.run.model.get() == &model && each.number < number;
           });
  }

  std::list<QueuedRun>::iterator PlaceFor(const Run& run) {
    const auto lets_pass = [&](const QueuedRun& each) {
      const bool shares_state = each.run.model == run.model && run.model->state_segment();
      return !shares_state && each.run.constraint.priority < run.constraint.priority;
    };
    return std::find_if_not(waiting.rbegin(), waiting.rend(), lets_pass).base();
  }
};

RunQueue::RunQueue() : state_(std::make_shared<State>()) {}

RunQueue::~RunQueue() { Close(); }

Status RunQueue::Push(Run run, Callback callback, std::optional<npu_async_mode> mode,
                      Cleanup submission) {
  CopyInputs(run);
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  if (mode == NPUASYNC_DROP_NEW && std::ranges::any_of(state.waiting, &QueuedRun::droppable)) {
    return Fail(EBUSY, "NPUASYNC_DROP_NEW dropped this input, as an earlier one is still waiting");
  }
  if (mode == NPUASYNC_DROP_OLD) {
    state.waiting.remove_if([](const QueuedRun& each) { return each.droppable; });
  }
  const auto has_room = [&] { return state.closed || state.waiting.size() < kMaxQueuedRuns; };
  if (!has_room() && state.InCallback()) {
    return Fail(EAGAIN, "{} runs are waiting, and a callback cannot wait for room", kMaxQueuedRuns);
  }
  state.changed.wait(lock, has_room);
  if (state.closed) return Fail(ESHUTDOWN, "the handle is being released");
  if (!state.thread.joinable()) {
    state.thread = std::thread(Work, state_);
    state.thread_id = state.thread.get_id();
  }
  const auto place = state.PlaceFor(run);
  state.waiting.insert(place, {std::move(run), callback, mode.has_value(), state.pushed++});
  // The run counts as unfinished now, and must not be reported before the submission is over.
  ++state.submitting;
  lock.unlock();
  submission = {};
  lock.lock();
  --state.submitting;
  state.changed.notify_all();
  return {};
}

bool RunQueue::IsUnfinished(int id) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->IsUnfinished(id);
}

Status RunQueue::Await(int id) {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  if (!state.InCallback()) {
    state.changed.wait(lock, [&] { return !state.IsUnfinished(id) && state.notifying != id; });
  } else if (state.IsUnfinished(id)) {
    return Fail(EBUSY, "request {} has yet to run, and a callback cannot wait for that", id);
  }
  return {};
}

Status RunQueue::AwaitRunsOf(const DeviceModel& model) {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  const auto are_done = [&, pushed = state.pushed] { return !state.HasRunBefore(pushed, model); };
  if (state.InCallback() && !are_done()) {
    return Fail(EBUSY,
                "the model has state and earlier runs of it are waiting, and a callback cannot "
                "wait for those; submit this one as NPU_INFER_NON_BLOCKING");
  }
  state.changed.wait(lock, are_done);
  return {};
}

void RunQueue::Close() {
  std::unique_lock lock(state_->mutex);
  state_->closed = true;
  state_->changed.notify_all();
  std::thread thread = std::move(state_->thread);
  const bool in_callback = state_->InCallback();
  lock.unlock();
  if (thread.joinable()) in_callback ? thread.detach() : thread.join();
}

void RunQueue::Work(const std::shared_ptr<State>& state) {
  BlockProcessSignals();
  std::unique_lock lock(state->mutex);
  while (true) {
    state->changed.wait(lock, [&] { return state->closed || !state->waiting.empty(); });
    if (state->waiting.empty()) return;
    QueuedRun entry = std::move(state->waiting.front());
    state->waiting.pop_front();
    const int id = state->running = entry.run.id;
    state->running_model = entry.run.model.get();
    state->running_number = entry.number;
    state->changed.notify_all();

    lock.unlock();
    output_buffers outputs = ExecuteOrLog(std::exchange(entry.run, {}));
    lock.lock();
    state->changed.wait(lock, [&] { return state->submitting == 0; });
    state->notifying = std::exchange(state->running, 0);
    state->running_model = nullptr;
    state->changed.notify_all();

    lock.unlock();
    if (entry.callback.function != nullptr) {
      entry.callback.function(&outputs, id, entry.callback.data);
    }
    lock.lock();
    state->notifying = 0;
    state->changed.notify_all();
  }
}

}  // namespace trinity::host
