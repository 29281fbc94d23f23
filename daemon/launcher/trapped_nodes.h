// Nodes that exist only in our answers to the calls that take a path.
//
// An open node is a memfd of ours that can be neither read nor written. We keep no copy of it, so
// its last close, across dup and fork, is the release of the file.
#pragma once

#include <map>

#include "base/file.h"
#include "daemon/launcher/nodes.h"
#include "daemon/launcher/path_calls.h"
#include "emul/emulator.h"

namespace trinity::launcher {

class TrappedNodes final : public Nodes {
 public:
  explicit TrappedNodes(emul::Emulator& emulator) : emulator_(emulator) {}

  Result<std::shared_ptr<OpenFile>> FindOpenFile(Trap& trap, int fd) override;
  void OnPathCall(Trap& trap, SideThreads& threads) override;

 private:
  struct Entry {
    std::shared_ptr<OpenFile> file;
    Cleanup watch;
  };

  std::optional<uint32_t> NodeOfDescriptor(Trap& trap, const PathCall& call);
  Status Open(Trap& trap, uint32_t number, int flags);

  emul::Emulator& emulator_;
  std::map<Inode, Entry> files_;
};

}  // namespace trinity::launcher
