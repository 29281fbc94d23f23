#include "daemon/launcher/server.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "base/file.h"
#include "daemon/launcher/node_paths.h"
#include "daemon/launcher/private_dev.h"
#include "daemon/launcher/trapped_ioctl.h"

namespace trinity::launcher {

Server::Server(EventLoop& loop, emul::Emulator& emulator, UniqueFd listener, bool private_dev)
    : emulator_(emulator),
      listener_(std::move(listener)),
      private_dev_(private_dev),
      readable_(loop.Watch(listener_.fd(), [this](int events) { OnReadable(events); })),
      watcher_(loop) {}

void Server::OnReadable(int events) {
  if ((events & POLLIN) == 0) {
    readable_ = {};  // the last process with the filter has gone
    return;
  }
  std::optional<Trap> trap = listener_.Receive();
  if (!trap) return;
  if (trap->number() == SYS_ioctl) return OnIoctl(std::move(*trap));
  OnPathCall(*trap, *std::ranges::find(kPathCalls, trap->number(), &PathCall::number));
}

void Server::OnIoctl(Trap trap) {
  const int fd = trap.int_argument(0);
  Result<std::shared_ptr<OpenFile>> file = FindOpenFile(trap, fd);
  if (file && !*file && private_dev_) file = AdoptPlaceholder(trap, fd);
  if (!file) {
    log::Error("thread {}: {}", trap.thread().tid(), file.error().reason);
    trap.Refuse(file.error().code);
  } else if (*file) {
    ServeIoctl(std::move(trap), std::move(*file));
  } else {
    trap.PassThrough();
  }
}

// Null if the descriptor is something else.
Result<std::shared_ptr<OpenFile>> Server::FindOpenFile(Trap& trap, int fd) const {
  if (files_.empty()) return nullptr;
  // A copy is quicker to examine than /proc. But closing one flushes the file, so it is only for
  // the driver's ioctls, whose descriptor is all but certain to be ours.
  const UniqueFd copy = trap.number() == SYS_ioctl
                            ? trap.thread().CopyDescriptor(fd).value_or(UniqueFd())
                            : UniqueFd();
  // Asking a file system could deadlock, since its server may be one of our clients.
  struct statx info{};
  if (statx(copy.get(), copy ? "" : trap.DescriptorPath(fd).c_str(),
            AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &info) != 0) {
    if (errno != EACCES) return nullptr;
    return Fail(EPERM, "cannot look into a process that is not dumpable; try --private-dev");
  }
  const auto file = files_.find({makedev(info.stx_dev_major, info.stx_dev_minor), info.stx_ino});
  return file != files_.end() ? file->second : nullptr;
}

Result<std::shared_ptr<OpenFile>> Server::AdoptPlaceholder(Trap& trap, int fd) {
  const std::optional<Placeholder> placeholder = FindPlaceholder(trap, fd);
  if (!placeholder || placeholder->number >= emulator_.device_count()) return nullptr;
  const UniqueFd file = TRY(CreateOpenFile(trap, placeholder->number, placeholder->flags));
  TRY(trap.ReplaceDescriptor(fd, file.get(), (placeholder->flags & O_CLOEXEC) != 0));
  return FindOpenFile(trap, fd);
}

void Server::OnPathCall(Trap& trap, const PathCall& call) {
  const std::optional<uint32_t> number = FindNode(trap, call);
  if (!number) return trap.PassThrough();
  // Nodes of a daemon or of hardware stay hidden, so that a program sees one set of devices.
  if (*number >= emulator_.device_count()) return trap.Refuse(ENOENT);
  if (const Status answered = AnswerForNode(trap, call, *number); !answered) {
    if (!answered.error().reason.empty()) {
      log::Error("triv2-{}: {}", *number, answered.error().reason);
    }
    trap.Refuse(answered.error().code);
  }
}

std::optional<uint32_t> Server::FindNode(Trap& trap, const PathCall& call) {
  const int directory_fd =
      call.directory == PathCall::kNone ? AT_FDCWD : trap.int_argument(call.directory);
  const bool no_path = call.path == PathCall::kNone || trap.argument(call.path) == 0;
  const std::optional<std::string> path = no_path ? "" : ReadPath(trap, trap.argument(call.path));
  if (!path) return std::nullopt;
  if (!path->empty()) return NodeNumberAt(trap, directory_fd, *path);

  const bool is_stat = call.kind == PathCall::Kind::kStat || call.kind == PathCall::Kind::kStatx;
  const bool means_descriptor =
      call.path == PathCall::kNone || (is_stat && call.flags != PathCall::kNone &&
                                       (trap.argument(call.flags) & AT_EMPTY_PATH) != 0);
  const auto file = means_descriptor ? FindOpenFile(trap, directory_fd).value_or(nullptr) : nullptr;
  return file ? std::optional(file->device().index()) : std::nullopt;
}

// An error without a reason is what a real node would answer too.
Status Server::AnswerForNode(Trap& trap, const PathCall& call, uint32_t number) {
  switch (call.kind) {
    case PathCall::Kind::kOpen:
      return Open(trap, number, trap.int_argument(call.flags));
    case PathCall::Kind::kOpenHow:  // the flags open the struct
      return Open(trap, number,
                  Load<int>(TRY(trap.thread().Read({trap.argument(call.flags), sizeof(int)}))));
    case PathCall::Kind::kStat:
      TRY(trap.Write(trap.argument(call.detail), BytesOf(NodeStat(number))));
      break;
    case PathCall::Kind::kStatx:
      TRY(trap.Write(trap.argument(call.detail), BytesOf(NodeStatx(number))));
      break;
    case PathCall::Kind::kAccess:
      if ((trap.argument(call.detail) & X_OK) != 0) return Failure(Error{EACCES});
      break;
    case PathCall::Kind::kReadlink:
      return Failure(Error{EINVAL});
    case PathCall::Kind::kGetxattr:
      return Failure(Error{ENODATA});
  }
  trap.Succeed();
  return {};
}

Status Server::Open(Trap& trap, uint32_t number, int flags) {
  if ((flags & O_DIRECTORY) != 0) return Failure(Error{ENOTDIR});
  if ((flags & O_CREAT) != 0 && (flags & O_EXCL) != 0) return Failure(Error{EEXIST});
  const UniqueFd file = TRY(CreateOpenFile(trap, number, flags));
  TRY(trap.ReturnDescriptor(file.get(), (flags & O_CLOEXEC) != 0));
  return {};
}

Result<UniqueFd> Server::CreateOpenFile(Trap& trap, uint32_t number, int flags) {
  const Identity opener = TRY(trap.thread().Identify());
  const UniqueFd memfd = TRY(CreateMemfd("triv2"));
  // With both bits of the access mode set, a descriptor is good for ioctls alone.
  UniqueFd file(
      open(DescriptorPath(memfd.get()).c_str(), O_ACCMODE | O_CLOEXEC | (flags & O_NONBLOCK)));
  struct stat info{};
  if (!file || fstat(file.get(), &info) != 0) return FailErrno("cannot reopen a memfd in /proc");
  const std::pair inode(info.st_dev, info.st_ino);
  TRY(watcher_.Watch(memfd.get(), [this, inode] { files_.erase(inode); }));
  files_[inode] = std::make_shared<OpenFile>(emulator_.device(number), opener);
  return file;
}

}  // namespace trinity::launcher
