// Gives the checks the stacks and the source lines of the command and its descendants.
//
// libnpu-engine sends its own stacks. For a raw client we must take them, and only a thread that
// ptrace has stopped shows all its registers. One that waits for our answer cannot stop. So its
// call is answered with "start again": it stops on the way out, and then makes the call anew.
#pragma once

#include <set>

#include "daemon/launcher/listener.h"
#include "daemon/launcher/unwinder.h"
#include "ioctl/device.h"

namespace trinity::launcher {

class CommandDebugger final : public emul::Debugger {
 public:
  explicit CommandDebugger(bool stops_at_findings) : stops_at_findings_(stops_at_findings) {}

  // For each ioctl on a node, before it is served. True if the call is over, and will come again.
  bool TakeStack(Trap& trap, FileId file);

  emul::Stack StackOfCall(const Identity& who) override;
  emul::Stack StackOfFault(const Identity& who) override;
  emul::Stack Describe(const emul::Stack& stack) override { return symbols_.Describe(stack); }
  bool Stop(const Identity& who) override;

 private:
  struct LatestCall {
    emul::Stack stack;
    // The command and its argument, while the call has yet to come again.
    std::optional<std::pair<uint64_t, uint64_t>> expected;
  };

  const bool stops_at_findings_;
  Symbols symbols_;
  Unwinder unwinder_;
  std::set<FileId> library_files_;
  std::map<pid_t, LatestCall> calls_;  // by thread
};

}  // namespace trinity::launcher
