#include "daemon/launcher/private_dev.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <filesystem>

#include "base/file.h"
#include "daemon/launcher/node_paths.h"
#include "ioctl/device_node.h"

namespace trinity::launcher {
namespace {

namespace fs = std::filesystem;

// Root needs no user namespace, and would lose its power over other users' files in one.
Status EnterNamespaces() {
  const uid_t uid = geteuid();
  const gid_t gid = getegid();
  if (unshare(CLONE_NEWNS) != 0) {
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return FailErrno("cannot make a user namespace");
    TRY(WriteFile("/proc/self/setgroups", TextBytes("deny")));
    TRY(WriteFile("/proc/self/uid_map", TextBytes(fmt::format("{0} {0} 1", uid))));
    TRY(WriteFile("/proc/self/gid_map", TextBytes(fmt::format("{0} {0} 1", gid))));
  }
  if (mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) {
    return FailErrno("cannot keep our mounts to ourselves");
  }
  return {};
}

Status Bind(const fs::path& source, const fs::path& target) {
  fs::is_directory(source) ? mkdir(target.c_str(), 0755) : mknod(target.c_str(), S_IFREG, 0);
  if (mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0) {
    return FailErrno("cannot bind {}", target.string());
  }
  return {};
}

Status Populate(const fs::path& old_dev, uint32_t device_count) {
  for (const fs::directory_entry& entry : fs::directory_iterator(old_dev)) {
    const std::string name = entry.path().filename();
    if (NodeNumber(name)) continue;
    const fs::path target = "/dev/" + name;
    if (entry.is_symlink()) {
      fs::copy_symlink(entry, target);
    } else if (name == "ptmx") {
      fs::create_symlink("pts/ptmx", target);  // a bound ptmx cannot find its pts
    } else {
      TRY(Bind(entry, target));
    }
  }
  for (uint32_t index = 0; index < device_count; ++index) {
    TRY(Bind(old_dev / "null", NodePath(index)));
  }
  fs::create_symlink("triv2-0", "/dev/triv2");
  return {};
}

Status ReplaceDev(uint32_t device_count) {
  TRY(EnterNamespaces());
  const UniqueFd old_dev(open("/dev", O_PATH | O_CLOEXEC));
  if (mount("tmpfs", "/dev", "tmpfs", MS_NOSUID, "mode=755") != 0) {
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
    return Error{error.code,
                 error.reason + "; this system does not allow --private-dev, so leave it out"};
  });
}

std::optional<Placeholder> FindPlaceholder(Trap& trap, int fd) {
  // The links of a process that is not dumpable are hidden from us, but those of our copies are
  // not.
  const Result<UniqueFd> copy = trap.thread().CopyDescriptor(fd);
  std::error_code ignored;
  const fs::path path =
      fs::read_symlink(copy ? DescriptorPath(copy->get()) : trap.DescriptorPath(fd), ignored);
  const std::optional<uint32_t> number = NodeNumber(path.filename().string());
  if (!number || path.parent_path() != "/dev") return std::nullopt;
  const Result<Bytes> info = ReadFile(trap.ProcPath(fmt::format("fdinfo/{}", fd)), 4096);
  unsigned flags = 0;
  if (!info || sscanf(std::string(AsText(*info)).c_str(), "pos: %*d flags: %o", &flags) != 1) {
    return std::nullopt;
  }
  return Placeholder{*number, static_cast<int>(flags)};
}

}  // namespace trinity::launcher
