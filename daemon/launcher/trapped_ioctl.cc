#include "daemon/launcher/trapped_ioctl.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/dma_buf.h"
#include "base/file.h"

namespace trinity::launcher {
namespace {

// For containers, which refuse pidfd_getfd. The caller has our uid, so we can open its file through
// /proc. The link's mode shows the descriptor's access, which a new open must not widen. Only a
// regular file is safe to open.
Result<UniqueFd> Reopen(Trap& trap, int fd) {
  const std::string path = trap.DescriptorPath(fd);
  struct stat link{};
  struct stat file{};
  if (lstat(path.c_str(), &link) != 0) {
    if (errno == ENOENT) return Fail(EBADF, "descriptor {} is not open", fd);
    return FailErrno("cannot examine descriptor {} of the caller", fd);
  }
  const bool writable = (link.st_mode & S_IRUSR) != 0 && (link.st_mode & S_IWUSR) != 0;
  if (!writable || stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_nlink != 0) {
    if (IsDmaBuf(fd, std::to_string(trap.thread().tid()))) {
      return Fail(
          EPERM,
          "descriptor {} is a dma-buf, which only pidfd_getfd can take, and that is refused "
          "here; give the container CAP_SYS_PTRACE",
          fd);
    }
    return UniqueFd();
  }
  UniqueFd copy(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!copy) return FailErrno("cannot take descriptor {} from the caller", fd);
  return copy;
}

Result<int> WriteOutputs(const Trap& trap, std::span<const Output> outputs, int fault_code) {
  for (const Output& output : outputs) {
    Status written = trap.Write(output.address, output.bytes);
    if (!written && written.error().code == EFAULT) written.error().code = fault_code;
    TRY(written);
  }
  return 0;
}

void TellNobody(const Result<int>& /*result*/) {}

}  // namespace

Result<UniqueFd> TrappedIoctl::TakeMemory(int fd) {
  UniqueFd copy = TRY(trap_.thread().CopyDescriptor(fd).or_else([&](const Error& error) {
    return error.code == EBADF ? Result<UniqueFd>(Failure(error)) : Reopen(trap_, fd);
  }));
  TRY(CheckIsUsableMemory(copy, fd));
  return copy;
}

Call::State TrappedIoctl::CheckState() {
  const bool waiting = trap_.IsWaiting();
  if (abandoned_ || (!waiting && !trap_.interruptible())) return State::kGone;
  const State state = trap_.thread().CheckState();
  return state == State::kWaiting && (resumed_ || !waiting) ? State::kSignalled : state;
}

void TrappedIoctl::Refuse(const Error& error) { Finish({.error = error.code}, TellNobody); }

void TrappedIoctl::Succeed(std::vector<Output> outputs, int fault_code, Done done) {
  for (Output& output : outputs) output.address = trap_.HostAddress(output.address);
  Finish({.outputs = std::move(outputs), .fault_code = fault_code}, done);
}

void TrappedIoctl::GiveBuffer(BufferMaker make, Done done) {
  Result<UniqueFd> memfd = CreateMemfd("triv2-buffer");
  const Status made = memfd.and_then([&](const UniqueFd& file) { return make(file.get()); });
  if (made) return Finish({.buffer = std::move(*memfd)}, done);
  done(Failure(made.error()));
  Refuse(made.error());
}

void TrappedIoctl::Finish(Answer answer, const Done& done) {
  // The argument's bytes belong to the dispatched call, which may be over before the thread is
  // back.
  for (Output& output : answer.outputs) {
    if (output.keeper || !trap_.interruptible()) continue;
    const auto copy = std::make_shared<Bytes>(output.bytes.begin(), output.bytes.end());
    output = {output.address, *copy, copy};
  }
  answer_ = std::move(answer);
  Deliver(done);
}

void TrappedIoctl::Deliver(const Done& done) {
  if (answer_->buffer) return Conclude(trap_.ReturnDescriptor(answer_->buffer.get(), true), done);
  const auto at_hand = [&](const Output& output) {
    return trap_.thread().IsAtHand({output.address, output.bytes.size()}, /*for_writing=*/true);
  };
  if (std::ranges::all_of(answer_->outputs, at_hand)) {
    return Conclude(WriteOutputs(trap_, answer_->outputs, answer_->fault_code), done);
  }
  writing_ = true;
  const auto result = std::make_shared<Result<int>>();
  threads_.Start(
      [this, result, trap = trap_.ForSideThread()] {
        *result = WriteOutputs(trap, answer_->outputs, answer_->fault_code);
      },
      [self = shared_from_this(), result, done] {
        self->writing_ = false;
        const bool has_come_back =
            !*result && result->error().code == ESRCH && self->trap_.IsWaiting();
        if (has_come_back) return self->Deliver(done);
        self->Conclude(*result, done);
      });
}

// Handing over a buffer also answers the call, so that case needs no further answer.
void TrappedIoctl::Conclude(const Result<int>& result, const Done& done) {
  if (!result && !trap_.IsWaiting()) return done(trap_.interruptible() ? 0 : result);
  done(result);
  if (!result) answer_ = {.error = result.error().code};
  delivered_ =
      answer_->buffer || (answer_->error == 0 ? trap_.Succeed() : trap_.Refuse(answer_->error));
  if (delivered_) answer_.reset();
}

bool TrappedIoctl::Writes(ByteView argument) const {
  return answer_ && !answer_->outputs.empty() &&
         std::ranges::equal(answer_->outputs.front().bytes, argument);
}

void TrappedIoctl::Resume(Trap trap) {
  trap_ = std::move(trap);
  resumed_ = true;
  if (answer_ && !writing_) Deliver(TellNobody);
}

}  // namespace trinity::launcher
