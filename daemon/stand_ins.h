// Stand-ins (ioctl/stand_in.h) in the machine's own /dev. `triv2 setup` makes lasting ones, and a
// launcher makes them for its own duration where it has no other way.
#pragma once

#include <cstdint>
#include <optional>

#include "base/result.h"
#include "base/unique_fd.h"

namespace trinity {

inline constexpr const char* kFirstNodeLink = "/dev/triv2";

// Replaces any earlier ones, but never a real node. Where systemd runs, it makes them again at each
// boot.
Status MakeStandIns(uint32_t count);

// Succeeds, and needs no privilege, if there are none.
Status RemoveStandIns();

// Keeps other launchers from changing the stand-ins, by a shared lock on /dev. If launchers have
// changed them, the last lease to end puts back what was there before.
class StandInLease {
 public:
  // None unless /dev has stand-ins for this many devices, and no other node.
  static std::optional<StandInLease> OfPresent(uint32_t count);

  // Makes them if need be. It waits while other launchers use another number of them.
  static Result<StandInLease> Make(uint32_t count);

  StandInLease() = default;
  StandInLease(StandInLease&&) = default;
  ~StandInLease();

 private:
  explicit StandInLease(UniqueFd dev) : dev_(std::move(dev)) {}

  UniqueFd dev_;
};

}  // namespace trinity
