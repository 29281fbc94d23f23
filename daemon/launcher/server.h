// Answers the trapped calls that concern a node, and passes all others through.
#pragma once

#include "daemon/launcher/nodes.h"
#include "daemon/launcher/restarts.h"
#include "emul/emulator.h"

namespace trinity::launcher {

class Server {
 public:
  Server(EventLoop& loop, emul::Emulator& emulator, Filter filter, NodeKind nodes);

 private:
  void OnReadable(int events);
  void OnIoctl(Trap trap);

  Listener listener_;
  Cleanup readable_;
  const std::unique_ptr<Nodes> nodes_;
  Restarts restarts_;
};

}  // namespace trinity::launcher
