#include "base/close_watcher.h"

#include <fstream>

#include "base/file.h"
#include "tests/support/catch.h"

namespace trinity::test {
namespace {

TEST_CASE("every last close is reported, even more at once than inotify can queue") {
  const auto loop = Must(EventLoop::Create());
  CloseWatcher watcher(*loop);
  Must(watcher.Start());
  int queue_length = 0;
  std::ifstream("/proc/sys/fs/inotify/max_queued_events") >> queue_length;
  const int count = std::min(queue_length, 100000) / 2 + 100;  // each close is two events

  int closed = 0;
  UniqueFd kept = Must(CreateMemfd("kept"));
  std::vector<Cleanup> watches;
  watches.push_back(Must(watcher.WatchLastClose(kept.get(), [&] { closed = -1; })));
  for (int i = 0; i < count; ++i) {
    const UniqueFd brief = Must(CreateMemfd("brief"));
    watches.push_back(Must(watcher.WatchLastClose(brief.get(), [&] { ++closed; })));
  }
  watcher.Drain();
  CHECK(closed == count);
  kept = {};
  watcher.Drain();
  CHECK(closed == -1);
}

}  // namespace
}  // namespace trinity::test
