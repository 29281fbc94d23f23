#include "daemon/launcher/dma_buf_sync.h"

#include <fcntl.h>
#include <linux/dma-buf.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/dma_buf.h"
#include "base/file.h"

namespace trinity::launcher {
namespace {

// Only a memfd is examined, since asking another file system may block.
std::optional<Inode> InodeIfMemfd(Trap& trap, int fd) {
  std::error_code error;
  const std::string link = trap.DescriptorPath(fd);
  struct stat info{};
  if (std::filesystem::read_symlink(link, error).string().starts_with("/memfd:") &&
      stat(link.c_str(), &info) == 0) {
    return Inode(info.st_dev, info.st_ino);
  }
  if (error != std::errc::permission_denied) return std::nullopt;
  // The links of a process that is not dumpable are hidden from us.
  const UniqueFd copy = trap.thread().CopyDescriptor(fd).value_or(UniqueFd());
  if (fcntl(copy.get(), F_GET_SEALS) < 0 || fstat(copy.get(), &info) != 0) return std::nullopt;
  return Inode(info.st_dev, info.st_ino);
}

Status CheckSyncFlags(const Result<Bytes>& argument) {
  const uint64_t flags = Load<dma_buf_sync>(TRY(argument)).flags;
  if ((flags & ~uint64_t{DMA_BUF_SYNC_VALID_FLAGS_MASK}) == 0 && (flags & DMA_BUF_SYNC_RW) != 0) {
    return {};
  }
  return Fail(EINVAL,
              "the flags are {:#x}, but must be DMA_BUF_SYNC_START or _END, with _READ, _WRITE or "
              "both",
              flags);
}

void AnswerSync(Trap trap, const Result<Bytes>& argument) {
  const Status valid = CheckSyncFlags(argument);
  if (valid) {
    trap.Succeed();
    return;
  }
  if (!trap.IsWaiting()) return;
  const Identity who = trap.thread().Identify().value_or(Identity{.name = "?"});
  log::Error("{}[{}] uid {}: DMA_BUF_IOCTL_SYNC(fd={}) = {}: {}", who.name, who.pid, who.uid,
             trap.int_argument(0), ErrnoName(valid.error().code), valid.error().reason);
  trap.Refuse(valid.error().code);
}

// qemu-user does not know the command, so we give it to the kernel. That may wait for a device.
void SyncForGuest(Trap trap, UserRange range, SideThreads& threads) {
  const auto copy = std::make_shared<UniqueFd>(
      trap.thread().CopyDescriptor(trap.int_argument(0)).value_or(UniqueFd()));
  const auto sync = [=, side = trap.ForSideThread()]() mutable {
    Result<Bytes> argument = side.thread().Read(range);
    if (argument && ioctl(copy->get(), DMA_BUF_IOCTL_SYNC, argument->data()) == 0) {
      side.Succeed();
    } else {
      side.Refuse(argument ? errno : argument.error().code);
    }
  };
  threads.Start(sync, [] {});
}

}  // namespace

void ServeDmaBufSync(Trap trap, const emul::Emulator& emulator, SideThreads& threads) {
  const int fd = trap.int_argument(0);
  const UserRange range{trap.HostAddress(trap.argument(2)), sizeof(dma_buf_sync)};
  const std::optional<Inode> inode = InodeIfMemfd(trap, fd);
  if (!inode && trap.was_carried() && IsDmaBuf(fd, std::to_string(trap.thread().tid()))) {
    return SyncForGuest(std::move(trap), range, threads);
  }
  if (!inode || !emulator.HasBuffer(*inode)) return trap.PassThrough();
  if (trap.thread().IsAtHand(range, /*for_writing=*/false)) {
    return AnswerSync(trap, trap.thread().Read(range));
  }
  const auto argument = std::make_shared<Result<Bytes>>();
  threads.Start([=, tid = trap.thread().tid()] { *argument = ForeignThread(tid).Read(range); },
                [=] { AnswerSync(trap, *argument); });
}

}  // namespace trinity::launcher
