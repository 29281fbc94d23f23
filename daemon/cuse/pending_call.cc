#include "daemon/cuse/pending_call.h"

#include <bit>

#include "base/file.h"

namespace trinity::cuse {
namespace {

// The most that the kernel copies in one direction.
constexpr size_t kMaxTransferBytes = size_t{32} * 4096;

iovec ToIovec(UserRange range) { return {std::bit_cast<void*>(range.address), range.size}; }
iovec ToIovec(ByteView bytes) { return {const_cast<std::byte*>(bytes.data()), bytes.size()}; }

UserRange PayloadOf(const Ioctl& ioctl, ByteView argument) {
  const bool known = ioctl.payload_range != nullptr && !argument.empty();
  return known ? ioctl.payload_range(argument) : UserRange{};
}

bool FitsBeside(size_t argument_bytes, UserRange payload) {
  return payload.size <= kMaxTransferBytes - argument_bytes;
}

// Leaves the payload's last piece in `piece`.
Status WriteDirectly(const PendingCall& call, const Outputs& outputs, Bytes& piece) {
  const ForeignThread thread(call.tid);
  TRY(thread.Write(call.address, outputs.argument));
  for (uint64_t done = 0; done < outputs.payload_size; done += piece.size()) {
    piece.resize(std::min(outputs.payload_size - done, kMaxTransferBytes));
    TRY(ReadAt(outputs.payload.get(), outputs.payload_offset + done, piece));
    TRY(thread.Write(call.payload.address + done, piece));
  }
  return {};
}

}  // namespace

PendingCall::PendingCall(fuse_req_t request, const Ioctl& described, uint64_t argument_address,
                         ByteView argument)
    : tid(fuse_req_ctx(request)->pid),
      ioctl(described),
      address(argument_address),
      payload(PayloadOf(described, argument)),
      request_(request) {}

bool PendingCall::Refuse(int code) {
  // For any other number the kernel would reject the reply, and leave the caller waiting.
  constexpr int kHighestErrno = 511;
  const std::scoped_lock lock(mutex_);
  if (request_ == nullptr) return false;
  fuse_reply_err(std::exchange(request_, nullptr), code >= 0 && code <= kHighestErrno ? code : EIO);
  return true;
}

bool PendingCall::Succeed(std::span<const iovec> outputs) {
  const std::scoped_lock lock(mutex_);
  if (request_ == nullptr) return false;
  fuse_reply_ioctl_iov(std::exchange(request_, nullptr), 0, outputs.data(),
                       static_cast<int>(outputs.size()));
  return true;
}

bool PendingCall::WasInterrupted() {
  const std::scoped_lock lock(mutex_);
  return request_ != nullptr && fuse_req_interrupted(request_) != 0;
}

std::vector<iovec> DeclaredOutputs(const Ioctl& ioctl, uint64_t address, ByteView argument) {
  std::vector<iovec> outputs;
  if (ioctl.payload_range != nullptr && argument.empty()) return outputs;
  const size_t own_bytes = ioctl.BytesOut(address);
  if (own_bytes != 0) outputs.push_back(ToIovec(UserRange{address, own_bytes}));
  const UserRange payload = PayloadOf(ioctl, argument);
  if (payload.size != 0 && FitsBeside(own_bytes, payload)) outputs.push_back(ToIovec(payload));
  return outputs;
}

// The kernel copies nothing past its limit, and reports a bad pointer as EFAULT without telling us.
// So the outputs are written directly first, which shows whether they can be.
void Deliver(PendingCall& call, const Outputs& outputs,
             const std::function<void(const Status&)>& report) {
  Bytes piece;
  Status written = WriteDirectly(call, outputs, piece);
  // If we may not write to the caller's memory, the kernel can still copy outputs that fit its
  // limit.
  if (!written && written.error().code == EPERM &&
      FitsBeside(outputs.argument.size(), call.payload)) {
    piece.resize(outputs.payload_size);
    written =
        piece.empty() ? Status() : ReadAt(outputs.payload.get(), outputs.payload_offset, piece);
    report(written);
    if (written) {
      call.Succeed(std::array{ToIovec(outputs.argument), ToIovec(piece)});
    } else {
      call.Refuse(EIO);
    }
    return;
  }
  if (!written && written.error().code == EFAULT) written.error().code = call.ioctl.FaultCode();
  report(written);
  if (written) {
    call.Succeed({});
  } else {
    call.Refuse(written.error().code);
  }
}

}  // namespace trinity::cuse
