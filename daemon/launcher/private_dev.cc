#include "daemon/launcher/private_dev.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>

#include "base/channel.h"
#include "base/file.h"
#include "daemon/launcher/nodes.h"
#include "daemon/stand_ins.h"
#include "ioctl/device_node.h"

namespace trinity::launcher {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMachineDev = "/dev/.machine";
constexpr const char* kPtmx = "/dev/ptmx";

Status EnterUserNamespace() {
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return FailErrno("cannot make a user namespace");
  return {};
}

// An ordinary user may map only their own user and group into the namespace.
Status EnterUserNamespaceAlone() {
  const uid_t uid = geteuid();
  const gid_t gid = getegid();
  TRY(EnterUserNamespace());
  TRY(WriteFile("/proc/self/setgroups", TextBytes("deny")));
  TRY(WriteFile("/proc/self/uid_map", TextBytes(fmt::format("{0} {0} 1", uid))));
  return WriteFile("/proc/self/gid_map", TextBytes(fmt::format("{0} {0} 1", gid)));
}

// Gives the namespace of `pid` every id that ours has, under the same number.
bool ShareIds(pid_t pid, const char* map) {
  std::ifstream ours(fmt::format("/proc/self/{}", map));
  std::string theirs;
  for (uint64_t first = 0, outside = 0, count = 0; ours >> first >> outside >> count;) {
    theirs += fmt::format("{0} {0} {1}\n", first, count);
  }
  return WriteFile(fmt::format("/proc/{}/{}", pid, map), TextBytes(theirs)).has_value();
}

// Root keeps its power over other users' files only if their ids are mapped into the namespace.
// Only a process that stays outside may write such a map.
Status EnterUserNamespaceWithAllIds() {
  auto [ours, theirs] = TRY(Channel::CreatePair());
  std::byte word{};
  const pid_t helper = fork();
  if (helper < 0) return FailErrno("cannot fork");
  if (helper == 0) {
    ours = {};
    if (theirs.Receive(MutableBytesOf(word)) && ShareIds(getppid(), "uid_map") &&
        ShareIds(getppid(), "gid_map")) {
      theirs.Send(BytesOf(word));
    }
    _exit(0);
  }
  theirs = {};
  Status entered = EnterUserNamespace();
  if (entered && !(ours.Send(BytesOf(word)) && ours.Receive(MutableBytesOf(word)))) {
    entered = Fail(EPERM, "cannot keep root's power over files in a user namespace");
  }
  ours = {};
  waitpid(helper, nullptr, 0);
  return entered;
}

Status EnterNamespaces() {
  if (unshare(CLONE_NEWNS) != 0) {
    TRY(geteuid() == 0 ? EnterUserNamespaceWithAllIds() : EnterUserNamespaceAlone());
  }
  // What the command mounts elsewhere should go on reaching the machine.
  for (const char* mount_point : {"/dev", "/"}) {
    if (mount(nullptr, mount_point, nullptr, MS_REC | MS_SLAVE, nullptr) == 0) return {};
  }
  return FailErrno("cannot keep our mounts to ourselves");
}

// A listing gives each entry the type of the file under the mount, and find(1) trusts that. Anyone
// may make the character device 0:0, but only root a block device.
void MakeMountPoint(const fs::path& source, const fs::path& target) {
  struct stat info{};
  stat(source.c_str(), &info);
  if (S_ISDIR(info.st_mode)) {
    mkdir(target.c_str(), 0755);
  } else if (mknod(target.c_str(), info.st_mode & S_IFMT, 0) != 0) {
    mknod(target.c_str(), S_IFREG, 0);
  }
}

Status Bind(const fs::path& source, const fs::path& target) {
  MakeMountPoint(source, target);
  if (mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0) {
    return FailErrno("cannot bind {}", target.string());
  }
  return {};
}

// Opening ptmx makes a terminal in the folder `pts` of the same mount, so a bound ptmx does not
// work. Root can make a new node. Anyone else gets a link to the one in the machine's own /dev,
// because pts/ptmx is usually for root alone.
Status ProvidePtmx(const fs::path& old_dev) {
  struct stat old{};
  if (lstat((old_dev / "ptmx").c_str(), &old) != 0 || !S_ISCHR(old.st_mode)) return {};
  if (mknod(kPtmx, S_IFCHR, old.st_rdev) == 0) {
    if (chown(kPtmx, old.st_uid, old.st_gid) == 0 && chmod(kPtmx, old.st_mode) == 0) return {};
    unlink(kPtmx);
  }
  TRY(Bind(old_dev, kMachineDev));
  // The binding has brought along our own /dev, which lies on top of the machine's.
  if (umount2(kMachineDev, MNT_DETACH) != 0) return FailErrno("cannot reach the machine's ptmx");
  fs::create_symlink(fs::path(kMachineDev) / "ptmx", kPtmx);
  return {};
}

Status Populate(const fs::path& old_dev, uint32_t device_count) {
  TRY(ProvidePtmx(old_dev));
  for (const fs::directory_entry& entry : fs::directory_iterator(old_dev)) {
    const std::string name = entry.path().filename();
    const fs::path target = "/dev/" + name;
    if (NodeNumber(name) || fs::exists(fs::symlink_status(target))) continue;
    if (entry.is_symlink()) {
      fs::copy_symlink(entry, target);
    } else {
      TRY(Bind(entry, target));
    }
  }
  for (uint32_t index = 0; index < device_count; ++index) {
    TRY(Bind(old_dev / "null", NodePath(index)));
  }
  fs::create_symlink("triv2-0", kFirstNodeLink);
  return {};
}

Status ReplaceDev(uint32_t device_count) {
  // We will own the new /dev. A user who could not write to the old one should not write to this.
  const char* options = access("/dev", W_OK) == 0 ? "mode=755" : "mode=555";
  TRY(EnterNamespaces());
  const UniqueFd old_dev(open("/dev", O_PATH | O_CLOEXEC));
  if (!old_dev || mount("tmpfs", "/dev", "tmpfs", MS_NOSUID, options) != 0) {
    return FailErrno("cannot mount on /dev");
  }
  try {
    return Populate(DescriptorPath(old_dev.get()), device_count);
  } catch (const fs::filesystem_error& error) {
    return Fail(error.code().value(), "{}", error.what());
  }
}

}  // namespace

Status EnterPrivateDev(uint32_t device_count) {
  return ReplaceDev(device_count).map_error([](const Error& error) {
    return Error{kNoPrivateDev, "a private /dev is not possible here: " + error.reason};
  });
}

}  // namespace trinity::launcher
