// How the command gets its nodes. docs/launcher.md compares the kinds.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>

#include "base/side_threads.h"
#include "daemon/launcher/listener.h"
#include "ioctl/device.h"

namespace trinity::launcher {

enum class NodeKind { kAuto, kPresent, kPrivate, kTrapped };
inline constexpr std::array<std::string_view, 4> kNodeKindNames{"auto", "present", "private",
                                                                "trapped"};

inline std::string_view NameOf(NodeKind kind) { return kNodeKindNames[static_cast<size_t>(kind)]; }

// N for "triv2-N", and 0 for "triv2".
std::optional<uint32_t> NodeNumber(std::string_view name);

// Keeps the open files of the nodes, and releases each at its last close.
class Nodes {
 public:
  virtual ~Nodes() = default;

  // The open file behind a descriptor of the trapped thread; null if the descriptor is no node.
  virtual Result<std::shared_ptr<OpenFile>> FindOpenFile(Trap& trap, int fd) = 0;

  // Answers a trapped call that is no ioctl.
  virtual void OnPathCall(Trap& trap, SideThreads& /*threads*/) { trap.PassThrough(); }
};

// What FindOpenFile gives when /proc would not describe the descriptor.
Result<std::shared_ptr<OpenFile>> ExplainHiddenDescriptor(const Error& error);

}  // namespace trinity::launcher
