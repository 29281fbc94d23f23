#include "daemon/launcher/server.h"

#include <linux/dma-buf.h>

#include <algorithm>

#include "daemon/launcher/dma_buf_sync.h"
#include "daemon/launcher/stand_in_nodes.h"
#include "daemon/launcher/trapped_nodes.h"
#include "ioctl/dispatch.h"
#include "ioctl/narrow.h"
#include "ioctl/stand_in.h"

namespace trinity::launcher {
namespace {

std::unique_ptr<Nodes> MakeNodes(NodeKind kind, EventLoop& loop, emul::Emulator& emulator) {
  if (kind == NodeKind::kTrapped) return std::make_unique<TrappedNodes>(emulator);
  return std::make_unique<StandInNodes>(loop, emulator);
}

}  // namespace

Server::Server(EventLoop& loop, emul::Emulator& emulator, Filter filter, NodeKind nodes,
               CommandDebugger* debugger)
    : emulator_(emulator),
      debugger_(debugger),
      listener_(std::move(filter)),
      readable_(loop.Watch(listener_.fd(),
                           [this, &loop](int events) {
                             OnReadable(events);
                             // An answer hands the processor to the caller, whose next call is
                             // often there by now.
                             loop.StayAwakeFor({});
                           })),
      nodes_(MakeNodes(nodes, loop, emulator)),
      restarts_(loop),
      side_threads_(loop) {}

bool Server::IsAwaited() const {
  return std::ranges::any_of(calls_, [](const std::weak_ptr<TrappedIoctl>& each) {
    const std::shared_ptr<TrappedIoctl> call = each.lock();
    return call && call->trap().IsWaiting();
  });
}

template <class Next>
void Server::Fetch(Trap trap, UserRange range, const Next& next) {
  if (trap.thread().IsAtHand(range, /*for_writing=*/false)) {
    Result<Bytes> bytes = trap.thread().Read(range);
    return next(std::move(trap), std::move(bytes));
  }
  const auto bytes = std::make_shared<Result<Bytes>>();
  side_threads_.Start([=, tid = trap.thread().tid()] { *bytes = ForeignThread(tid).Read(range); },
                      [=] { next(trap, std::move(*bytes)); });
}

void Server::OnReadable(int events) {
  if ((events & POLLIN) == 0) {
    readable_ = {};  // the last process with the filter has gone
    return;
  }
  std::optional<Trap> trap = listener_.Receive();
  if (!trap) return;
  if (trap->is_ioctl()) return OnIoctl(std::move(*trap));
  const std::optional<UserRange> parcel = trap->FindParcel();
  if (!parcel) return nodes_->OnPathCall(*trap, side_threads_);
  Fetch(std::move(*trap), *parcel, [this](Trap carrier, const Result<Bytes>& bytes) {
    if (!bytes) {
      carrier.Refuse(bytes.error().code);
      return;
    }
    carrier.Unpack(Load<trinity_parcel>(*bytes));
    OnIoctl(std::move(carrier));
  });
}

void Server::OnIoctl(Trap trap) {
  const int fd = trap.int_argument(0);
  const auto command = static_cast<uint32_t>(trap.argument(1));
  if (fd == -1 && _IOC_TYPE(command) == TRINITY_MAGIC &&
      _IOC_NR(command) == _IOC_NR(kLauncherProbe)) {
    trap.Succeed();
    return;
  }
  if (command == DMA_BUF_IOCTL_SYNC) {
    return ServeDmaBufSync(std::move(trap), emulator_, side_threads_);
  }
  Result<std::shared_ptr<OpenFile>> file = nodes_->FindOpenFile(trap, fd);
  if (!file && trap.IsWaiting()) {
    log::Error("thread {}: {}", trap.thread().tid(), file.error().reason);
    trap.Refuse(file.error().code);
  }
  if (!file) return;
  if (!*file) return trap.PassThrough();
  if (debugger_ != nullptr && debugger_->TakeStack(trap, (*file)->id())) return;

  const Ioctl ioctl = FindIoctlOfEitherSize(command);
  if (const Status fits = CheckPointerSize(command, trap.is_32_bit()); !fits) {
    return Serve(std::move(trap), *file, ioctl, Failure(fits.error()));
  }
  const UserRange range{trap.HostAddress(trap.argument(2)), ioctl.BytesIn(trap.argument(2))};
  if (range.size == 0) return Serve(std::move(trap), std::move(*file), ioctl, Bytes());
  Fetch(std::move(trap), range, [this, file = *file, ioctl](Trap same, Result<Bytes> argument) {
    // If the thread has gone, these bytes may be those of a program that has replaced it.
    if (same.IsWaiting()) Serve(std::move(same), file, ioctl, std::move(argument));
  });
}

void Server::Serve(Trap trap, std::shared_ptr<OpenFile> file, const Ioctl& ioctl,
                   Result<Bytes> argument) {
  const uint64_t address = trap.argument(2);
  const auto call = std::make_shared<TrappedIoctl>(std::move(trap), side_threads_);
  std::erase_if(calls_, [](const auto& each) { return each.expired(); });
  calls_.push_back(call);
  const auto dispatch = [&] {
    Dispatch(ioctl, std::move(file), call, address, std::move(argument));
  };
  if (!call->trap().interruptible()) return dispatch();
  restarts_.Serve(call, file->id(), argument.value_or(Bytes()), dispatch);
}

}  // namespace trinity::launcher
