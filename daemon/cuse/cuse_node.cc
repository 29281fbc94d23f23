#include "daemon/cuse/cuse_node.h"

#include <fcntl.h>
#include <sys/uio.h>

#include <array>
#include <bit>

#include "base/log.h"
#include "daemon/calling_thread.h"
#include "daemon/cuse/cuse_call.h"

namespace trinity::cuse {
namespace {

Result<UniqueFd> OpenChannel() {
  UniqueFd channel(open("/dev/cuse", O_RDWR | O_CLOEXEC | O_NONBLOCK));
  if (channel) return channel;
  const bool refused = errno == EACCES || errno == EPERM;
  Failure failure = FailErrno("cannot open /dev/cuse");
  failure.value().reason += refused ? "; start the daemon with `systemctl start trinity-cuse`"
                                    : "; load the module with `modprobe cuse`";
  failure.value().reason += ", or use `triv2 run -- COMMAND`, which needs neither root nor CUSE";
  return failure;
}

CuseNode& NodeOf(fuse_req_t request) { return *static_cast<CuseNode*>(fuse_req_userdata(request)); }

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
                    fuse_file_info* info) { NodeOf(request).Release(request, info->fh); },
      // The type of `command` differs between versions of libfuse.
      .ioctl =
          [](fuse_req_t request, auto command, void* argument, fuse_file_info* info, unsigned flags,
             const void* input, size_t input_bytes, size_t output_bytes) {
            if ((flags & FUSE_IOCTL_COMPAT) != 0) {
              log::Error("a 32-bit program gets ENOTTY, as from the driver; build it for 64 bits");
              fuse_reply_err(request, ENOTTY);
              return;
            }
            CuseNode& node = NodeOf(request);
            ServeRound({request, static_cast<uint32_t>(command), std::bit_cast<uint64_t>(argument),
                        ByteView(static_cast<const std::byte*>(input), input_bytes), output_bytes},
                       node.files_.at(info->fh), node.threads_);
          }};
  return operations;
}

Result<std::unique_ptr<CuseNode>> CuseNode::Create(EventLoop& loop, SideThreads& threads,
                                                   Device& device, EventLoop::Callback on_lost) {
  auto node = std::make_unique<CuseNode>(threads, device);
  TRY(node->Connect());
  node->readable_ = loop.Watch(fuse_session_fd(node->session_),
                               [self = node.get(), on_lost = std::move(on_lost)](int) {
                                 if (self->ServeRequest()) return;
                                 self->readable_ = {};
                                 on_lost();
                               });
  return node;
}

// libfuse's own set-up serves one device, takes over signals, and leaks the channel to children.
Status CuseNode::Connect() {
  UniqueFd channel = TRY(OpenChannel());
  const std::string name = fmt::format("triv2-{}", device_.index());
  if (access(("/sys/class/cuse/" + name).c_str(), F_OK) == 0) {
    return Fail(EEXIST, "/dev/{} is being served already; is trinity-cuse.service running?", name);
  }

  const std::string name_option = "DEVNAME=" + name;
  std::array<const char*, 1> options{name_option.c_str()};
  const cuse_info info{
      .dev_info_argc = 1, .dev_info_argv = options.data(), .flags = CUSE_UNRESTRICTED_IOCTL};
  std::array<char*, 1> argv{program_invocation_short_name};
  fuse_args args = FUSE_ARGS_INIT(1, argv.data());
  session_ = cuse_lowlevel_new(&args, &info, &Operations(), this);
  fuse_opt_free_args(&args);
  const fuse_custom_io io{
      .writev = [](int fd, iovec* parts, int count, void*) { return writev(fd, parts, count); },
      .read = [](int fd, void* bytes, size_t size, void*) { return read(fd, bytes, size); }};
  if (session_ == nullptr || fuse_session_custom_io(session_, &io, channel.get()) != 0) {
    return Fail(EIO, "libfuse cannot start a session for /dev/{}", name);
  }
  pollfd health{.fd = channel.Release()};

  // Opening the channel queued the kernel's greeting, and our answer to it makes the node. If that
  // fails, the only sign is that the connection is aborted.
  TRY(ServeRequest());
  if (poll(&health, 1, 0) != 0) return Fail(EEXIST, "the kernel refused to make /dev/{}", name);
  return {};
}

CuseNode::~CuseNode() {
  files_.clear();
  if (session_ != nullptr) fuse_session_destroy(session_);
  free(buffer_.mem);
}

Status CuseNode::ServeRequest() {
  const int size = fuse_session_receive_buf(session_, &buffer_);
  if (size == -EAGAIN || size == -EINTR) return {};
  if (size <= 0) return Fail(EIO, "the kernel has ended the connection");
  fuse_session_process_buf(session_, &buffer_);
  return {};
}

void CuseNode::Open(fuse_req_t request, fuse_file_info* info) {
  const Result<Identity> opener = CallingThread(fuse_req_ctx(request)->pid).Identify();
  if (!opener) {
    log::Error("cannot tell who opens triv2-{}: {}", device_.index(), opener.error().reason);
    fuse_reply_err(request, EPERM);
    return;
  }
  auto file = std::make_shared<OpenFile>(device_, *opener);
  info->fh = static_cast<uint64_t>(file->id());
  if (fuse_reply_open(request, info) == 0) files_[info->fh] = std::move(file);
}

// An answered ioctl may still hold the file for a moment, and close should not return before the
// device has let go of it.
void CuseNode::Release(fuse_req_t request, uint64_t handle) {
  files_.extract(handle).mapped()->AfterRelease([request] { fuse_reply_err(request, 0); });
}

}  // namespace trinity::cuse
