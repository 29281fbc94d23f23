#include "daemon/cuse/cuse_node.h"

#include <poll.h>
#include <sys/uio.h>

#include <array>
#include <bit>

#include "base/program.h"
#include "ioctl/narrow.h"

namespace trinity::cuse {
namespace {

CuseNode& NodeOf(fuse_req_t request) { return *static_cast<CuseNode*>(fuse_req_userdata(request)); }

// Sends the request back for these ranges.
void Retry(fuse_req_t request, UserRange input, const std::vector<iovec>& outputs) {
  const iovec in{std::bit_cast<void*>(input.address), input.size};
  fuse_reply_ioctl_retry(request, &in, input.size != 0 ? 1 : 0, outputs.data(), outputs.size());
}

}  // namespace

// Without a poll handler the node is always ready, as the driver's is.
const cuse_lowlevel_ops& CuseNode::Operations() {
  static const cuse_lowlevel_ops operations{
      .open = [](fuse_req_t request, fuse_file_info* info) { NodeOf(request).Open(request, info); },
      .read = [](fuse_req_t request, size_t, off_t,
                 fuse_file_info*) { fuse_reply_err(request, EINVAL); },
      .write = [](fuse_req_t request, const char*, size_t, off_t,
                  fuse_file_info*) { fuse_reply_err(request, EINVAL); },
      .release = [](fuse_req_t request,
                    fuse_file_info* info) { NodeOf(request).relay_.Release(request, info->fh); },
      // The type of `command` differs between versions of libfuse.
      .ioctl =
          [](fuse_req_t request, auto command, void* argument, fuse_file_info* info, unsigned flags,
             const void* input, size_t input_bytes, size_t output_bytes) {
            NodeOf(request).ServeRound({request, info->fh, static_cast<uint32_t>(command),
                                        std::bit_cast<uint64_t>(argument),
                                        ByteView(static_cast<const std::byte*>(input), input_bytes),
                                        output_bytes, (flags & FUSE_IOCTL_COMPAT) != 0});
          }};
  return operations;
}

// libfuse's own set-up serves one device, takes over signals, and leaks the channel to children.
Result<std::unique_ptr<CuseNode>> CuseNode::Create(UniqueFd kernel, const std::string& name,
                                                   Channel device) {
  auto node = std::make_unique<CuseNode>(std::move(device));
  const std::string name_option = "DEVNAME=" + name;
  std::array<const char*, 1> options{name_option.c_str()};
  const cuse_info info{
      .dev_info_argc = 1, .dev_info_argv = options.data(), .flags = CUSE_UNRESTRICTED_IOCTL};
  std::array<char*, 1> argv{program_invocation_short_name};
  fuse_args args = FUSE_ARGS_INIT(1, argv.data());
  node->session_ = cuse_lowlevel_new(&args, &info, &Operations(), node.get());
  fuse_opt_free_args(&args);
  const fuse_custom_io io{
      .writev = [](int fd, iovec* parts, int count, void*) { return writev(fd, parts, count); },
      .read = [](int fd, void* bytes, size_t size, void*) { return read(fd, bytes, size); }};
  if (node->session_ == nullptr || fuse_session_custom_io(node->session_, &io, kernel.get()) != 0) {
    return Fail(EIO, "libfuse cannot start a session for /dev/{}", name);
  }
  pollfd health{.fd = kernel.Release()};

  // Opening the channel queued the kernel's greeting, and our answer to it makes the node. If that
  // fails, the only sign is that the connection is aborted.
  TRY(node->ServeRequest());
  if (poll(&health, 1, 0) != 0) return Fail(EEXIST, "the kernel refused to make /dev/{}", name);
  return node;
}

CuseNode::~CuseNode() {
  // An errand that has just answered its caller may still be inside libfuse.
  relay_.AwaitErrands(std::chrono::years(1));
  if (session_ != nullptr) fuse_session_destroy(session_);
  free(buffer_.mem);
}

void CuseNode::ServeKernel() {
  while (ServeRequest()) {
  }
  relay_.Cut();
}

Status CuseNode::ServeRequest() {
  const int size = fuse_session_receive_buf(session_, &buffer_);
  if (size == -EINTR) return {};
  if (size <= 0) return Fail(EIO, "the kernel has ended the connection");
  fuse_session_process_buf(session_, &buffer_);
  return {};
}

ForeignThread& CuseNode::CallerOf(fuse_req_t request) {
  last_caller_.MoveOnTo(fuse_req_ctx(request)->pid);
  return last_caller_;
}

void CuseNode::Open(fuse_req_t request, fuse_file_info* info) {
  const Result<Identity> opener = CallerOf(request).Identify();
  if (!opener) {
    Say("cannot tell who opens a node: " + opener.error().reason);
    fuse_reply_err(request, EPERM);
    return;
  }
  info->fh = ++last_file_;
  if (fuse_reply_open(request, info) == 0) relay_.Open(info->fh, *opener);
}

// The kernel reads the caller's memory afresh for each round, so only the last round is acted on.
void CuseNode::ServeRound(const Round& round) {
  const Ioctl ioctl = FindIoctlOfEitherSize(round.command);
  const UserRange input{round.address, ioctl.BytesIn(round.address)};
  const std::vector<iovec> outputs = DeclaredOutputs(ioctl, round.address, round.input);
  size_t output_bytes = 0;
  for (const iovec& output : outputs) output_bytes += output.iov_len;
  const auto forward = [this, round, ioctl](ForeignThread& thread, const Result<Bytes>& argument) {
    relay_.Forward(round.request, thread, round.file, ioctl, round.address, argument);
  };

  if (const Status fits = CheckPointerSize(round.command, round.is_32_bit); !fits) {
    forward(CallerOf(round.request), Failure(fits.error()));
  } else if (round.input.size() == input.size && round.output_bytes == output_bytes) {
    forward(CallerOf(round.request), Bytes(round.input.begin(), round.input.end()));
  } else if (round.input.size() == input.size || ioctl.FaultCode() == EFAULT) {
    Retry(round.request, input, outputs);
  } else {
    // If the kernel found the pointer bad it would answer EFAULT itself, where the driver has
    // EACCES.
    const auto probe = [=, request = round.request] {
      ForeignThread thread(fuse_req_ctx(request)->pid);
      const Result<Bytes> bytes = thread.Read(input);
      if (!bytes && bytes.error().code == EFAULT) return forward(thread, bytes);
      Retry(request, input, outputs);
    };
    if (!relay_.RunErrand(probe)) Retry(round.request, input, outputs);
  }
}

}  // namespace trinity::cuse
