// A handle's non-blocking runs. RUN_INPUT always blocks, so a thread takes them one at a time,
// by priority and then in order, and calls back after each. The runs of a model with state stay in
// order whatever their priorities, since their results depend on it.
#pragma once

#include <memory>
#include <thread>

#include "base/cleanup.h"
#include "host/run.h"

namespace trinity::host {

inline constexpr size_t kMaxQueuedRuns = 256;

struct Callback {
  npuOutputNotify function = nullptr;
  void* data = nullptr;
};

// Safe on any thread, including its own: a callback may use all of the API.
class RunQueue {
 public:
  RunQueue();
  RunQueue(const RunQueue&) = delete;
  RunQueue& operator=(const RunQueue&) = delete;
  ~RunQueue();

  // Blocks while the queue is full. Only runs that have a `mode` are dropped, or cause others to
  // be. Fails with EBUSY if this run is the one dropped, and with ESHUTDOWN after Close.
  Status Push(Run run, Callback callback, std::optional<npu_async_mode> mode, Cleanup submission);

  // Whether a run of this request is waiting, or on the device.
  bool IsUnfinished(int id) const;

  // Waits for the request's run and its callback. Fails with EBUSY where that would never end.
  Status Await(int id);

  // Waits for the model's runs that have been pushed so far, but not for their callbacks. Fails
  // with EBUSY where that would never end.
  Status AwaitRunsOf(const DeviceModel& model);

  // Refuses new runs, and waits for the others unless a callback is asking.
  void Close();

 private:
  struct State;
  static void Work(const std::shared_ptr<State>& state);

  // The thread shares it, as a callback may release the handle that owns this queue.
  std::shared_ptr<State> state_;
};

}  // namespace trinity::host
