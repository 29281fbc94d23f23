#pragma once

#include <array>
#include <cstddef>

namespace trinity::emul {

// What a back end wants back when a paused run resumes, which may be on another worker. The device
// keeps it unread.
using Memo = std::array<std::byte, 320>;

}  // namespace trinity::emul
