// Answers the trapped calls that concern a node, and passes all others through.
//
// An open node is a memfd of ours that can be neither read nor written. We keep no copy of it, so
// its last close, across dup and fork, is the release of the file.
#pragma once

#include <map>

#include "base/close_watcher.h"
#include "daemon/launcher/listener.h"
#include "daemon/launcher/path_calls.h"
#include "emul/emulator.h"

namespace trinity::launcher {

class Server {
 public:
  Server(EventLoop& loop, emul::Emulator& emulator, UniqueFd listener, bool private_dev);

 private:
  void OnReadable(int events);
  void OnIoctl(Trap trap);
  void OnPathCall(Trap& trap, const PathCall& call);
  std::optional<uint32_t> FindNode(Trap& trap, const PathCall& call);
  Status AnswerForNode(Trap& trap, const PathCall& call, uint32_t number);
  Status Open(Trap& trap, uint32_t number, int flags);
  Result<UniqueFd> CreateOpenFile(Trap& trap, uint32_t number, int flags);
  Result<std::shared_ptr<OpenFile>> FindOpenFile(Trap& trap, int fd) const;
  Result<std::shared_ptr<OpenFile>> AdoptPlaceholder(Trap& trap, int fd);

  emul::Emulator& emulator_;
  Listener listener_;
  const bool private_dev_;
  Cleanup readable_;
  std::map<std::pair<dev_t, ino_t>, std::shared_ptr<OpenFile>> files_;
  CloseWatcher watcher_;
};

}  // namespace trinity::launcher
