#pragma once

#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace trinity {

// One end of a socket pair that carries whole messages, and descriptors with them.
class Channel {
 public:
  // The kernel's limit for one message.
  static constexpr size_t kMaxDescriptors = 253;

  static Result<std::pair<Channel, Channel>> CreatePair();

  Channel() = default;
  explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}

  // Never blocks: a peer that has stopped reading gives EAGAIN, and one that is gone EPIPE.
  Status Send(ByteView message, std::span<const int> descriptors = {}) const;

  // As Send, but waits until the peer has room for the message.
  Status SendWhenAble(ByteView message, std::span<const int> descriptors = {}) const;

  // Waits for a message, and shortens `room` to it. Returns the descriptors that came with it, of
  // which the last are missing if our table is full. Fails with EPIPE once the peer is gone.
  Result<std::vector<UniqueFd>> ReceiveAny(MutableByteView& room) const;

  // Waits for a message of exactly this size, and returns the descriptors that came with it.
  // Fails with EPIPE once the peer is gone.
  Result<std::vector<UniqueFd>> Receive(MutableByteView message) const;

  // Waits up to that long, and returns whether Receive would then return at once.
  bool WaitForMessage(int timeout_ms) const;

  int fd() const { return socket_.get(); }

 private:
  Status Transmit(ByteView message, std::span<const int> descriptors, int flags) const;
  Result<std::vector<UniqueFd>> Take(MutableByteView& room, bool& lost_descriptors) const;

  UniqueFd socket_;
};

}  // namespace trinity
