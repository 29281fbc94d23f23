// Plays the kernel's part of CUSE over a socket pair, for this thread as the caller.
#pragma once

#include <linux/fuse.h>

#include <thread>

#include "daemon/cuse/cuse_node.h"
#include "tests/support/catch.h"

namespace trinity::test {

class FakeKernel {
 public:
  // The node relays to `device`.
  explicit FakeKernel(Channel device) {
    Channel theirs;
    std::tie(channel_, theirs) = Must(Channel::CreatePair());
    Send(CUSE_INIT, BytesOf(cuse_init_in{FUSE_KERNEL_VERSION, 31}));
    node_ = Must(cuse::CuseNode::Create(UniqueFd(dup(theirs.fd())), "fake", std::move(device)));
    REQUIRE(Await().error == 0);
    requests_ = std::jthread([this] { node_->ServeKernel(); });
    answers_ = std::jthread([this] { node_->relay().ServeAnswers(); });
  }
  FakeKernel(const FakeKernel&) = delete;
  FakeKernel& operator=(const FakeKernel&) = delete;
  ~FakeKernel() { Abort(); }

  void Abort() { channel_ = {}; }

  uint64_t Open() {
    Send(FUSE_OPEN, BytesOf(fuse_open_in{}));
    return Load<fuse_open_out>(Await().body).fh;
  }

  int Release(uint64_t file) {
    Send(FUSE_RELEASE, BytesOf(fuse_release_in{.fh = file}));
    return Await().error;
  }

  // Goes through the rounds, and returns the errno or 0.
  int Ioctl(uint64_t file, uint32_t command, void* argument, uint32_t flags = 0) {
    Ranges in;
    Ranges out;
    for (rounds = 1;; ++rounds) {
      Bytes message(sizeof(fuse_ioctl_in));
      for (const MutableByteView range : in) {
        message.insert(message.end(), range.begin(), range.end());
      }
      fuse_ioctl_in head{file, flags | FUSE_IOCTL_UNRESTRICTED, command,
                         std::bit_cast<uint64_t>(argument),
                         static_cast<uint32_t>(message.size() - sizeof head)};
      for (const MutableByteView range : out) head.out_size += range.size();
      std::ranges::copy(BytesOf(head), message.begin());
      Send(FUSE_IOCTL, message);

      const Answer answer = Await();
      if (answer.error != 0) return answer.error;
      const auto verdict = Load<fuse_ioctl_out>(answer.body);
      ByteView rest = ByteView(answer.body).subspan(sizeof verdict);
      if ((verdict.flags & FUSE_IOCTL_RETRY) == 0) return CopyOut(rest, out);
      in = TakeRanges(rest, verdict.in_iovs);
      out = TakeRanges(rest, verdict.out_iovs);
    }
  }

  int rounds = 0;  // of the last ioctl

 private:
  using Ranges = std::vector<MutableByteView>;

  struct Answer {
    int error;
    Bytes body;
  };

  static Ranges TakeRanges(ByteView& rest, uint32_t count) {
    Ranges ranges;
    for (; ranges.size() < count; rest = rest.subspan(sizeof(fuse_ioctl_iovec))) {
      const auto range = Load<fuse_ioctl_iovec>(rest);
      ranges.emplace_back(std::bit_cast<std::byte*>(range.base), range.len);
    }
    return ranges;
  }

  static int CopyOut(ByteView rest, const Ranges& out) {
    for (const MutableByteView range : out) {
      const ByteView part = rest.first(std::min(rest.size(), range.size()));
      std::ranges::copy(part, range.begin());
      rest = rest.subspan(part.size());
    }
    return rest.empty() ? 0 : EIO;
  }

  void Send(uint32_t opcode, ByteView body) {
    const fuse_in_header head{.len = static_cast<uint32_t>(sizeof head + body.size()),
                              .opcode = opcode,
                              .unique = unique_ += 2,
                              .pid = static_cast<uint32_t>(gettid())};
    Bytes message(head.len);
    std::ranges::copy(body, std::ranges::copy(BytesOf(head), message.begin()).out);
    Must(channel_.Send(message));
  }

  Answer Await() const {
    Bytes room(size_t{256} << 10);
    MutableByteView message = room;
    REQUIRE(channel_.WaitForMessage(60'000));
    Must(channel_.ReceiveAny(message));
    return {-Load<fuse_out_header>(message).error,
            {message.begin() + sizeof(fuse_out_header), message.end()}};
  }

  Channel channel_;
  uint64_t unique_ = 0;
  std::unique_ptr<cuse::CuseNode> node_;
  std::jthread requests_;
  std::jthread answers_;
};

}  // namespace trinity::test
