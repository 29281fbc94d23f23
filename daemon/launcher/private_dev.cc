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

Status EnterUserNamespace() {
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return FailErrno("cannot make a user namespace");
  return {};
}

// An ordinary user may bring along only their own ids.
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

// Root would lose its power over other users' files unless their ids came along, which only a
// process that stays outside can arrange.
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

Status Bind(const fs::path& source, const fs::path& target) {
  fs::is_directory(source) ? mkdir(target.c_str(), 0755) : mknod(target.c_str(), S_IFREG, 0);
  if (mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0) {
    return FailErrno("cannot bind {}", target.string());
  }
  return {};
}

// The kernel looks for `pts` beside ptmx in the same mount, so a bound ptmx is no use; and pts/ptmx
// is usually for root alone. That leaves a link into the machine's own /dev.
Status LinkTerminalMaker(const fs::path& old_dev) {
  TRY(Bind(old_dev, kMachineDev));
  // The binding has brought along our own /dev, which lies on top of the machine's.
  if (umount2(kMachineDev, MNT_DETACH) != 0) return FailErrno("cannot reach the machine's ptmx");
  fs::create_symlink(fs::path(kMachineDev) / "ptmx", "/dev/ptmx");
  return {};
}

Status Populate(const fs::path& old_dev, uint32_t device_count) {
  if (fs::is_character_file(fs::symlink_status(old_dev / "ptmx"))) TRY(LinkTerminalMaker(old_dev));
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
  // The new folder is our own, so only its mode can keep us from writing what we could not before.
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
    return Error{error.code, error.reason + "; a private /dev cannot be had here, so leave it out"};
  });
}

}  // namespace trinity::launcher
