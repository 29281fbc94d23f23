#include "base/close_watcher.h"

#include <fcntl.h>
#include <sys/inotify.h>

#include <array>
#include <fstream>
#include <set>

#include "base/file.h"

namespace trinity {

Status CloseWatcher::Start() {
  inotify_ = UniqueFd(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  if (inotify_) return {};
  // EMFILE means too many descriptors or too many inotify instances. If a file can still be opened,
  // it is the second.
  if (errno == EMFILE && UniqueFd(open("/", O_PATH | O_CLOEXEC))) {
    return Fail(EMFILE,
                "this user has no inotify instance left; end some programs, or raise "
                "fs.inotify.max_user_instances");
  }
  return FailErrno("cannot create an inotify instance");
}

Result<Cleanup> CloseWatcher::WatchLastClose(int memfd, EventLoop::Callback callback) {
  return Watch(memfd, IN_DELETE_SELF, {std::move(callback), true});
}

Result<Cleanup> CloseWatcher::WatchEveryClose(int fd, EventLoop::Callback callback) {
  return Watch(fd, IN_CLOSE, {std::move(callback), false});
}

Result<Cleanup> CloseWatcher::Watch(int fd, uint32_t events, Subscriber subscriber) {
  // The loop serves the latest watch first. Watching here, rather than in Start, puts closes ahead
  // of the calls of the transport.
  if (!readable_) readable_ = loop_.Watch(inotify_.get(), [this](int) { Drain(); });
  const int id = inotify_add_watch(inotify_.get(), DescriptorPath(fd).c_str(), events);
  if (id < 0 && errno == ENOSPC) {
    return Fail(ENOSPC, "this user has no inotify watch left; raise fs.inotify.max_user_watches");
  }
  if (id < 0) return FailErrno("cannot watch a file through /proc");
  subscribers_[id] = std::move(subscriber);
  return Cleanup([this, id] {
    if (subscribers_.erase(id) != 0) inotify_rm_watch(inotify_.get(), id);
  });
}

void CloseWatcher::Drain() {
  // Events about a watched file itself carry no name, so they all have the same size.
  constexpr size_t kEventBytes = sizeof(inotify_event);
  constexpr int kOverflow = -1;
  std::array<std::byte, 256 * kEventBytes> events;
  ssize_t count = 0;
  while (inotify_ && (count = read(inotify_.get(), events.data(), events.size())) > 0) {
    for (ByteView rest(events.data(), count); !rest.empty(); rest = rest.subspan(kEventBytes)) {
      const auto watch = Load<int>(rest.subspan(offsetof(inotify_event, wd)));
      if (watch == kOverflow) {
        RecoverFromOverflow();
      } else {
        Notify(watch);
      }
    }
  }
}

void CloseWatcher::Notify(int watch) {
  const auto found = subscribers_.find(watch);
  if (found == subscribers_.end()) return;
  // A copy, because a callback may end its own watch.
  const Subscriber subscriber = found->second;
  if (subscriber.once) subscribers_.erase(found);
  subscriber.callback();
}

// The queue overflowed and events were lost. The kernel drops a watch when its file ends, so a
// watch that it no longer lists has had its last close.
void CloseWatcher::RecoverFromOverflow() {
  std::ifstream info(fmt::format("/proc/self/fdinfo/{}", inotify_.get()));
  if (!info) return;
  std::set<int> listed;
  for (std::string word; info >> word;) {
    if (word.starts_with("wd:")) listed.insert(std::stoi(word.substr(3), nullptr, 16));
  }
  std::vector<int> due;
  for (const auto& [watch, subscriber] : subscribers_) {
    if (!subscriber.once || !listed.contains(watch)) due.push_back(watch);
  }
  for (const int watch : due) Notify(watch);
}

}  // namespace trinity
