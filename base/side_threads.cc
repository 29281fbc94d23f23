#include "base/side_threads.h"

#include "base/program.h"

namespace trinity {

void SideThreads::Start(std::function<void()> job, std::function<void()> then) {
  const auto errand = errands_.insert(errands_.end(), {std::move(job), std::move(then)});
  const auto finish = [this, errand] {
    const std::function<void()> last_step = std::move(errand->then);
    errands_.erase(errand);
    last_step();
  };
  Result<std::jthread> thread = StartThread([this, errand, finish] {
    errand->job();
    loop_.Post(finish);
  });
  if (thread) {
    errand->thread = std::move(*thread);
  } else {
    errand->job();
    finish();
  }
}

}  // namespace trinity
