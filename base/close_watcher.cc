#include "base/close_watcher.h"

#include <sys/inotify.h>

#include <array>
#include <fstream>

#include "base/file.h"

namespace trinity {

Status CloseWatcher::Watch(int memfd, EventLoop::Callback on_last_close) {
  if (!inotify_) {
    inotify_ = UniqueFd(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
    if (!inotify_) return FailErrno("no inotify instance (see fs.inotify.max_user_instances)");
    readable_ = loop_.Watch(inotify_.get(), [this](int) { Drain(); });
  }
  const int id = inotify_add_watch(inotify_.get(), DescriptorPath(memfd).c_str(), IN_DELETE_SELF);
  if (id < 0) return FailErrno("no inotify watch (see fs.inotify.max_user_watches)");
  callbacks_[id] = std::move(on_last_close);
  return {};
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
      if (watch == kOverflow) RecoverFromOverflow();
      if (auto callback = callbacks_.extract(watch)) callback.mapped()();
    }
  }
}

// Events were lost. A watch goes with its file, so those that the kernel no longer lists are ours.
void CloseWatcher::RecoverFromOverflow() {
  std::ifstream info(fmt::format("/proc/self/fdinfo/{}", inotify_.get()));
  if (!info) return;
  auto closed = std::exchange(callbacks_, {});
  for (std::string word; info >> word;) {
    if (word.starts_with("wd:")) {
      callbacks_.insert(closed.extract(std::stoi(word.substr(3), nullptr, 16)));
    }
  }
  for (const auto& [watch, callback] : closed) callback();
}

}  // namespace trinity
