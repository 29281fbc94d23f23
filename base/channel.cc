#include "base/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace trinity {
namespace {

struct alignas(cmsghdr) ControlSpace {
  std::array<std::byte, CMSG_SPACE(Channel::kMaxDescriptors * sizeof(int))> bytes{};
};

}  // namespace

Result<std::pair<Channel, Channel>> Channel::CreatePair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return FailErrno("cannot create a socket pair");
  }
  return std::pair(Channel(UniqueFd(ends[0])), Channel(UniqueFd(ends[1])));
}

Status Channel::Send(ByteView message, std::span<const int> descriptors) const {
  return Transmit(message, descriptors, MSG_DONTWAIT);
}

Status Channel::SendWhenAble(ByteView message, std::span<const int> descriptors) const {
  return Transmit(message, descriptors, 0);
}

Status Channel::Transmit(ByteView message, std::span<const int> descriptors, int flags) const {
  iovec data{const_cast<std::byte*>(message.data()), message.size()};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  ControlSpace control;
  if (!descriptors.empty()) {
    header.msg_control = &control;
    header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  }
  if (TEMP_FAILURE_RETRY(sendmsg(fd(), &header, MSG_NOSIGNAL | flags)) < 0) {
    return FailErrno("cannot send");
  }
  return {};
}

Result<std::vector<UniqueFd>> Channel::Take(MutableByteView& room, bool& lost_descriptors) const {
  iovec data{room.data(), room.size()};
  ControlSpace control;
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(fd(), &header, MSG_CMSG_CLOEXEC));
  if (count <= 0) return Fail(EPIPE, "the other process has gone");

  std::vector<UniqueFd> descriptors;
  if (cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
    ByteView rest(reinterpret_cast<std::byte*>(CMSG_DATA(rights)), rights->cmsg_len - CMSG_LEN(0));
    for (; !rest.empty(); rest = rest.subspan(sizeof(int))) {
      descriptors.emplace_back(Load<int>(rest));
    }
  }
  if ((header.msg_flags & MSG_TRUNC) != 0) return Fail(EPROTO, "a message is too long");
  // The buffer fits the most descriptors that a message can hold. So if some were dropped, our
  // descriptor table was full.
  lost_descriptors = (header.msg_flags & MSG_CTRUNC) != 0;
  room = room.first(count);
  return descriptors;
}

Result<std::vector<UniqueFd>> Channel::ReceiveAny(MutableByteView& room) const {
  bool lost_descriptors = false;
  return Take(room, lost_descriptors);
}

Result<std::vector<UniqueFd>> Channel::Receive(MutableByteView message) const {
  MutableByteView received = message;
  bool lost_descriptors = false;
  std::vector<UniqueFd> descriptors = TRY(Take(received, lost_descriptors));
  if (received.size() != message.size()) return Fail(EPROTO, "a message came incomplete");
  if (!lost_descriptors) return descriptors;
  errno = EMFILE;
  return FailErrno("cannot receive descriptors");
}

bool Channel::WaitForMessage(int timeout_ms) const {
  pollfd readable{.fd = fd(), .events = POLLIN};
  return poll(&readable, 1, timeout_ms) > 0;
}

}  // namespace trinity
