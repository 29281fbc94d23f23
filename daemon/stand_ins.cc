#include "daemon/stand_ins.h"

#include <fcntl.h>
#include <sys/file.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <thread>

#include "base/file.h"
#include "base/program.h"
#include "base/text.h"
#include "ioctl/device_node.h"
#include "ioctl/stand_in.h"

namespace trinity {
namespace {

constexpr const char* kBootRules = "/etc/tmpfiles.d/triv2-stand-ins.conf";
// While launchers have changed the stand-ins, this link's target is the number that there were.
constexpr const char* kEarlierCountLink = "/dev/.stand-ins-before";
constexpr mode_t kStandInMode = 0666;

bool HasName(const std::string& path) {
  struct stat info{};
  return lstat(path.c_str(), &info) == 0;
}

Status Remove(const std::string& path) {
  if (HasName(path) && unlink(path.c_str()) != 0) return FailErrno("cannot remove {}", path);
  return {};
}

// A container may lack CAP_MKNOD, and yet have a /dev/null that can take a second name.
Status MakeStandIn(const std::string& path) {
  if (mknod(path.c_str(), S_IFCHR, kNullDevice) == 0) {
    if (chmod(path.c_str(), kStandInMode) == 0) return {};
    return FailErrno("cannot set the mode of {}", path);
  }
  Failure failure = FailErrno("cannot make {}", path);
  if (link("/dev/null", path.c_str()) == 0) return {};
  return failure;
}

Status WriteBootRules(uint32_t count) {
  if (!HasName("/run/systemd/system")) return {};
  std::string rules = "# Written by `triv2 setup`, and removed by `triv2 setup --undo`.\n";
  for (uint32_t index = 0; index < count; ++index) {
    rules += fmt::format("c! {} {:04o} - - - {}:{}\n", NodePath(index), kStandInMode,
                         major(kNullDevice), minor(kNullDevice));
  }
  rules += fmt::format("L! {} - - - - triv2-0\n", kFirstNodeLink);
  return WriteAtomically(kBootRules, TextBytes(rules));
}

bool HasStandIns(uint32_t count) {
  for (uint32_t index = 0; index < kMaxDevices; ++index) {
    if (index < count ? !IsStandIn(NodePath(index)) : HasName(NodePath(index))) return false;
  }
  return IsStandIn(kFirstNodeLink);
}

Status CheckNoRealNode() {
  for (uint32_t index = 0; index < kMaxDevices; ++index) {
    if (HasName(NodePath(index)) && !IsStandIn(NodePath(index))) {
      return Fail(EEXIST, "{} is there already and is no stand-in; is trinity-cuse running?",
                  NodePath(index));
    }
  }
  return {};
}

// Those that are to stay are left alone, since a launcher may be using them.
Status SetStandInCount(uint32_t count) {
  if (count == 0 && IsStandIn(kFirstNodeLink)) TRY(Remove(kFirstNodeLink));
  for (uint32_t index = 0; index < kMaxDevices; ++index) {
    const std::string path = NodePath(index);
    if (index < count && !IsStandIn(path)) TRY(MakeStandIn(path));
    if (index >= count && IsStandIn(path)) TRY(Remove(path));
  }
  if (count == 0 || IsStandIn(kFirstNodeLink)) return {};
  TRY(Remove(kFirstNodeLink));
  if (symlink("triv2-0", kFirstNodeLink) != 0) return FailErrno("cannot make {}", kFirstNodeLink);
  return {};
}

// An earlier launcher's note stands, whether that one is still running or was killed.
Status NoteEarlierCount() {
  uint32_t count = 0;
  while (count < kMaxDevices && IsStandIn(NodePath(count))) ++count;
  if (symlink(std::to_string(count).c_str(), kEarlierCountLink) == 0 || errno == EEXIST) return {};
  return FailErrno("cannot write to /dev");
}

UniqueFd LockDev(int operation) {
  UniqueFd dev(open("/dev", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return flock(dev.get(), operation) == 0 ? std::move(dev) : UniqueFd();
}

}  // namespace

Status MakeStandIns(uint32_t count) {
  TRY(CheckNoRealNode());
  TRY(SetStandInCount(count));
  TRY(Remove(kEarlierCountLink));
  return WriteBootRules(count);
}

Status RemoveStandIns() {
  TRY(SetStandInCount(0));
  TRY(Remove(kEarlierCountLink));
  return Remove(kBootRules);
}

std::optional<StandInLease> StandInLease::OfPresent(uint32_t count) {
  if (!HasStandIns(count)) return std::nullopt;
  UniqueFd dev = LockDev(LOCK_SH);
  if (!HasStandIns(count)) return std::nullopt;
  return StandInLease(std::move(dev));
}

// A wait in flock would go on even after another launcher had made the stand-ins that we need.
Result<StandInLease> StandInLease::Make(uint32_t count) {
  constexpr std::chrono::milliseconds kRetryPeriod{10};
  constexpr int kSilentTries = 100;
  if (access("/dev", R_OK | W_OK) != 0) return FailErrno("cannot make stand-ins in /dev");
  for (int tries = 0;; ++tries) {
    TRY(CheckNoRealNode());
    if (std::optional<StandInLease> lease = OfPresent(count)) return std::move(*lease);
    if (UniqueFd dev = LockDev(LOCK_EX | LOCK_NB)) {
      // If a step fails, the end of this lease undoes the steps before it.
      StandInLease lease(std::move(dev));
      TRY(NoteEarlierCount());
      TRY(SetStandInCount(count));
      flock(lease.dev_.get(), LOCK_SH);
      return lease;
    }
    if (errno != EWOULDBLOCK) return FailErrno("cannot lock /dev");
    if (tries == kSilentTries) {
      Say("waiting for another `triv2 run` to end, since it shares /dev and has another "
          "device.count");
    }
    std::this_thread::sleep_for(kRetryPeriod);
  }
}

StandInLease::~StandInLease() {
  if (!dev_ || flock(dev_.get(), LOCK_EX | LOCK_NB) != 0) return;
  std::error_code ignored;
  const auto count =
      ParseUnsigned(std::filesystem::read_symlink(kEarlierCountLink, ignored).string());
  if (count && SetStandInCount(static_cast<uint32_t>(*count))) unlink(kEarlierCountLink);
}

}  // namespace trinity
