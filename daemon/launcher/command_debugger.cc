#include "daemon/launcher/command_debugger.h"

#include <csignal>

namespace trinity::launcher {
namespace {

// The kernel's ERESTARTNOINTR, which no program ever sees.
constexpr int kStartAgain = 513;
constexpr size_t kThreadsBeforeTidying = 256;

// Whether the call can be a finding, or a step in one's history.
bool NeedsStack(const Ioctl& ioctl) {
  return ioctl.Has(Ioctl::kReturnsBuffer) || !ioctl.descriptor_offsets.empty();
}

}  // namespace

bool CommandDebugger::TakeStack(Trap& trap, FileId file) {
  const pid_t tid = trap.thread().tid();
  const auto command = static_cast<uint32_t>(trap.argument(1));
  const std::pair<uint64_t, uint64_t> call(command, trap.argument(2));
  auto latest = calls_.extract(tid);
  if (latest && std::exchange(latest.mapped().expected, std::nullopt) == call) {
    calls_.insert(std::move(latest));
    return false;
  }
  if (command == TRINITY_IOCTL_EMUL_NOTE || command == TRINITY_IOCTL_EMUL_EXACT_ENDINGS) {
    library_files_.insert(file);
  }
  // Under qemu-user the thread's stack is qemu's own.
  if (library_files_.contains(file) || trap.is_carried() || !NeedsStack(FindIoctl(command))) {
    return false;
  }
  const Result<Identity> who = trap.thread().Identify();
  if (!who) return false;
  if (calls_.size() > kThreadsBeforeTidying) {
    std::erase_if(calls_, [](const auto& each) { return kill(each.first, 0) != 0; });
  }
  std::optional<emul::Stack> traced =
      unwinder_.Trace(who->pid, tid, [&] { trap.Refuse(kStartAgain); });
  if (!traced) {
    calls_[tid] = {unwinder_.Peek(who->pid, tid)};
    return false;
  }
  calls_[tid] = {*std::move(traced), call};
  return true;
}

emul::Stack CommandDebugger::StackOfCall(const Identity& who) {
  const auto latest = calls_.find(who.tid);
  return latest != calls_.end() ? latest->second.stack : emul::Stack();
}

emul::Stack CommandDebugger::StackOfFault(const Identity& who) {
  if (tgkill(who.pid, who.tid, 0) != 0) return {};
  // A system call would not stop until its fault is over.
  std::optional<emul::Stack> traced;
  if (WaitsInOwnFault(who.tid)) traced = unwinder_.Trace(who.pid, who.tid, [] {});
  return traced ? *std::move(traced) : unwinder_.Peek(who.pid, who.tid);
}

bool CommandDebugger::Stop(const Identity& who) {
  return stops_at_findings_ && tgkill(who.pid, who.tid, SIGTRAP) == 0;
}

}  // namespace trinity::launcher
