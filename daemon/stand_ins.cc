#include "daemon/stand_ins.h"

#include "base/file.h"
#include "ioctl/device_node.h"
#include "ioctl/stand_in.h"

namespace trinity {
namespace {

constexpr const char* kBootRules = "/etc/tmpfiles.d/triv2-stand-ins.conf";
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

}  // namespace

bool HasStandIns(uint32_t count) {
  for (uint32_t index = 0; index < kMaxDevices; ++index) {
    if (index < count ? !IsStandIn(NodePath(index)) : HasName(NodePath(index))) return false;
  }
  return IsStandIn(kFirstNodeLink);
}

Status MakeStandIns(uint32_t count) {
  for (uint32_t index = 0; index < kMaxDevices; ++index) {
    if (HasName(NodePath(index)) && !IsStandIn(NodePath(index))) {
      return Fail(EEXIST, "{} is there already and is no stand-in; is trinity-cuse running?",
                  NodePath(index));
    }
  }
  // A launcher may be using them.
  if (!HasStandIns(count)) {
    TRY(RemoveStandIns());
    for (uint32_t index = 0; index < count; ++index) TRY(MakeStandIn(NodePath(index)));
    TRY(Remove(kFirstNodeLink));
    if (symlink("triv2-0", kFirstNodeLink) != 0) return FailErrno("cannot make {}", kFirstNodeLink);
  }
  return WriteBootRules(count);
}

Status RemoveStandIns() {
  if (IsStandIn(kFirstNodeLink)) TRY(Remove(kFirstNodeLink));
  for (uint32_t index = 0; index < kMaxDevices; ++index) {
    if (IsStandIn(NodePath(index))) TRY(Remove(NodePath(index)));
  }
  return Remove(kBootRules);
}

}  // namespace trinity
