// Nodes that are stand-ins (ioctl/stand_in.h), in the machine's /dev or in a private one.
//
// We first see an open of one at its first ioctl, and then mark it with a lock on a byte of its
// own. Such a lock belongs to the open, across dup and fork: /proc lists it with each descriptor,
// and it lasts until the last of them is closed.
#pragma once

#include <map>

#include "base/file.h"
#include "daemon/launcher/nodes.h"
#include "emul/emulator.h"

namespace trinity::launcher {

class StandInNodes final : public Nodes {
 public:
  StandInNodes(EventLoop& loop, emul::Emulator& emulator);

  Result<std::shared_ptr<OpenFile>> FindOpenFile(Trap& trap, int fd) override;

 private:
  // Our own open of a stand-in, from which we see the marks of the others.
  struct Lookout {
    UniqueFd fd;
    Cleanup watch;
  };

  struct Entry {
    std::shared_ptr<OpenFile> file;
    std::shared_ptr<Lookout> lookout;
  };

  std::optional<off_t> FindMark(std::string_view descriptor_info) const;
  Result<std::shared_ptr<OpenFile>> Adopt(Trap& trap, int fd, int flags);
  Result<std::shared_ptr<Lookout>> LookoutFor(int fd);
  void OnSomeClose();
  void ReleaseClosedSoon();
  void ReleaseClosed(std::optional<off_t> known_open);

  EventLoop& loop_;
  emul::Emulator& emulator_;
  off_t next_mark_;
  std::map<Inode, std::weak_ptr<Lookout>> lookouts_;
  std::map<off_t, Entry> files_;  // by mark
  Clock::time_point last_close_;
  Cleanup settling_;  // set while a mark may be about to go
};

}  // namespace trinity::launcher
