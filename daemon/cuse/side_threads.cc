#include "daemon/cuse/side_threads.h"

#include <future>
#include <thread>

#include "base/log.h"

namespace trinity::cuse {

void SideThreads::Start(std::function<void()> job, std::function<void()> then) {
  struct Task {
    std::function<void()> job;
    std::function<void()> then;
    std::thread thread;
  };
  // Freed by the loop once the thread has reported back.
  auto* task = new Task{std::move(job), std::move(then)};
  const auto finish = [this, task] {
    const std::unique_ptr<Task> owned(task);
    // A tracer's exit is what lets go of a tracee that it could not detach from.
    if (task->thread.joinable()) task->thread.join();
    --running_;
    task->then();
  };
  ++running_;
  try {
    task->thread = std::thread([this, task, finish] {
      task->job();
      loop_.Post(finish);
    });
  } catch (const std::system_error& error) {
    log::Error("cannot start a thread: {}", error.what());
    finish();
  }
}

Status SideThreads::AskLoop(const std::function<Status()>& step) {
  const auto task = std::make_shared<std::packaged_task<Status()>>(std::cref(step));
  std::future<Status> result = task->get_future();
  loop_.Post([task] { (*task)(); });
  return result.get();
}

}  // namespace trinity::cuse
