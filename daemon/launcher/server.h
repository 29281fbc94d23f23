// Answers the trapped calls that concern a node, and passes all others through.
#pragma once

#include <memory>
#include <vector>

#include "base/side_threads.h"
#include "daemon/launcher/command_debugger.h"
#include "daemon/launcher/nodes.h"
#include "daemon/launcher/restarts.h"
#include "emul/emulator.h"

namespace trinity::launcher {

class Server {
 public:
  // `debugger` is null without checks.
  Server(EventLoop& loop, emul::Emulator& emulator, Filter filter, NodeKind nodes,
         CommandDebugger* debugger);

  // Whether some thread is waiting for our answer to an ioctl.
  bool IsAwaited() const;

 private:
  void OnReadable(int events);
  void OnIoctl(Trap trap);
  // Reads the caller's memory, here if that cannot block, and gives `next` the trap and the bytes.
  template <class Next>
  void Fetch(Trap trap, UserRange range, const Next& next);
  void Serve(Trap trap, std::shared_ptr<OpenFile> file, const Ioctl& ioctl, Result<Bytes> argument);

  const emul::Emulator& emulator_;
  CommandDebugger* const debugger_;
  Listener listener_;
  Cleanup readable_;
  const std::unique_ptr<Nodes> nodes_;
  Restarts restarts_;
  std::vector<std::weak_ptr<TrappedIoctl>> calls_;
  // A caller's memory may come from a FUSE server that is itself waiting for us.
  SideThreads side_threads_;
};

}  // namespace trinity::launcher
