// `triv2 run --private-dev`: the command gets a /dev of its own, in which the nodes really exist,
// so no call that takes a path needs to be trapped. Each node is a placeholder, /dev/null under
// another name, and a descriptor for it is exchanged for an open file of ours at its first ioctl.
#pragma once

#include "daemon/launcher/listener.h"

namespace trinity::launcher {

// Moves this process into new namespaces with that /dev. Errors name the way forward.
Status EnterPrivateDev(uint32_t device_count);

struct Placeholder {
  uint32_t number;
  int flags;  // as given to open
};

std::optional<Placeholder> FindPlaceholder(Trap& trap, int fd);

}  // namespace trinity::launcher
