// A handle's non-blocking runs. RUN_INPUT always blocks, so each run that is on the device has a
// thread that waits for it. One more thread makes the callbacks, one at a time.
//
// A run goes to the device at once, where it competes like any other. It waits here only for
// earlier runs that its result depends on, to stay droppable, or when the device has many already.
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

  // Whether the request has a run whose callback has not begun.
  bool IsUnfinished(int id) const;

  // Waits for the request's run and its callback. Fails with EBUSY where that would never end.
  Status Await(int id);

  // Waits for the model's runs that have been pushed so far, but not for their callbacks. Fails
  // with EBUSY where that might never end, and with ECANCELED if `stop` is requested.
  Status AwaitRunsOf(const DeviceModel& model, const std::stop_token& stop);

  // Refuses new runs, and waits for the others unless a callback is asking.
  void Close();

 private:
  struct State;

  // The threads share it, as a callback may release the handle that owns this queue.
  std::shared_ptr<State> state_;
};

}  // namespace trinity::host
