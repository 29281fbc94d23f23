#include "daemon/launcher/server.h"

#include <linux/dma-buf.h>
#include <sys/syscall.h>

#include "daemon/launcher/dma_buf_sync.h"
#include "daemon/launcher/stand_in_nodes.h"
#include "daemon/launcher/trapped_nodes.h"
#include "ioctl/dispatch.h"
#include "ioctl/stand_in.h"

namespace trinity::launcher {
namespace {

std::unique_ptr<Nodes> MakeNodes(NodeKind kind, EventLoop& loop, emul::Emulator& emulator) {
  if (kind == NodeKind::kTrapped) return std::make_unique<TrappedNodes>(emulator);
  return std::make_unique<StandInNodes>(loop, emulator);
}

}  // namespace

Server::Server(EventLoop& loop, emul::Emulator& emulator, Filter filter, NodeKind nodes)
    : emulator_(emulator),
      listener_(std::move(filter)),
      readable_(loop.Watch(listener_.fd(), [this](int events) { OnReadable(events); })),
      nodes_(MakeNodes(nodes, loop, emulator)),
      restarts_(loop),
      side_threads_(loop) {}

void Server::OnReadable(int events) {
  if ((events & POLLIN) == 0) {
    readable_ = {};  // the last process with the filter has gone
    return;
  }
  std::optional<Trap> trap = listener_.Receive();
  if (!trap) return;
  trap->number() == SYS_ioctl ? OnIoctl(std::move(*trap))
                              : nodes_->OnPathCall(*trap, side_threads_);
}

void Server::OnIoctl(Trap trap) {
  const int fd = trap.int_argument(0);
  const auto command = static_cast<uint32_t>(trap.argument(1));
  if (fd == -1 && command == kLauncherProbe) {
    trap.Succeed();
    return;
  }
  if (command == DMA_BUF_IOCTL_SYNC)
    return ServeDmaBufSync(std::move(trap), emulator_, side_threads_);
  const Result<std::shared_ptr<OpenFile>> file = nodes_->FindOpenFile(trap, fd);
  if (!file && trap.IsWaiting()) {
    log::Error("thread {}: {}", trap.thread().tid(), file.error().reason);
    trap.Refuse(file.error().code);
  }
  if (!file) return;
  if (!*file) return trap.PassThrough();

  const Ioctl ioctl = FindIoctl(command);
  const UserRange range{trap.argument(2), ioctl.BytesIn(trap.argument(2))};
  if (trap.thread().IsAtHand(range, /*for_writing=*/false)) {
    Result<Bytes> argument = trap.thread().Read(range);
    return Serve(std::move(trap), *file, ioctl, std::move(argument));
  }
  const auto argument = std::make_shared<Result<Bytes>>();
  side_threads_.Start(
      [=, tid = trap.thread().tid()] { *argument = ForeignThread(tid).Read(range); },
      [=, this] { Serve(trap, *file, ioctl, std::move(*argument)); });
}

void Server::Serve(Trap trap, std::shared_ptr<OpenFile> file, const Ioctl& ioctl,
                   Result<Bytes> argument) {
  const uint64_t address = trap.argument(2);
  const auto call = std::make_shared<TrappedIoctl>(std::move(trap), side_threads_);
  const auto dispatch = [&] {
    Dispatch(ioctl, std::move(file), call, address, std::move(argument));
  };
  if (!call->trap().interruptible()) return dispatch();
  restarts_.Serve(call, file->id(), argument.value_or(Bytes()), dispatch);
}

}  // namespace trinity::launcher
