// The nodes as names: which paths mean one, and what stat says of it.
#pragma once

#include <sys/stat.h>

#include "daemon/launcher/listener.h"

namespace trinity::launcher {

// The string at `address`; empty if there is none.
std::optional<std::string> ReadPath(Trap& trap, uint64_t address);

// N for "triv2-N", and 0 for "triv2".
std::optional<uint32_t> NodeNumber(std::string_view name);

// The same for a path whose folder, as the trapped thread sees it from `directory_fd`, is /dev.
std::optional<uint32_t> NodeNumberAt(const Trap& trap, int directory_fd, std::string_view path);

struct stat NodeStat(uint32_t number);
struct statx NodeStatx(uint32_t number);

}  // namespace trinity::launcher
