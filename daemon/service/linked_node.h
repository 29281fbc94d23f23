#pragma once

#include <deque>
#include <map>

#include "base/channel.h"
#include "base/event_loop.h"
#include "daemon/cuse/link.h"
#include "ioctl/device.h"

namespace trinity::cuse {

// The device's end of a node's link (daemon/cuse/link.h): it turns notes into Calls.
class LinkedNode {
 public:
  // `on_lost` is called if the other end closes. The node's files are released then.
  LinkedNode(EventLoop& loop, Device& device, Channel link, EventLoop::Callback on_lost);
  LinkedNode(const LinkedNode&) = delete;
  LinkedNode& operator=(const LinkedNode&) = delete;
  ~LinkedNode();

  // Whether every call has had its answer, and every answer has gone out.
  bool idle() const { return calls_.empty() && outbox_.empty(); }

 private:
  class LinkedCall;

  struct Letter {
    Bytes message;
    UniqueFd descriptor;
  };

  void OnReadable();
  void OnNote(const Note& note, ByteView rest, std::vector<UniqueFd> descriptors);
  void NoteDescriptors(ByteView names, std::vector<UniqueFd> descriptors);
  void OnIoctl(const Note& note, ByteView rest);
  void Tell(const Note& note, ByteView rest = {}, UniqueFd descriptor = {});
  void Flush();
  void Disconnect();

  EventLoop& loop_;
  Device& device_;
  const Channel link_;
  const EventLoop::Callback on_lost_;
  Cleanup readable_;
  Cleanup writable_;
  Bytes room_ = Bytes(kMaxMessageBytes);
  std::deque<Letter> outbox_;
  std::map<int, Result<UniqueFd>> named_descriptors_;  // for the next call
  std::map<uint64_t, std::shared_ptr<LinkedCall>> calls_;
  std::map<uint64_t, std::shared_ptr<OpenFile>> files_;
};

}  // namespace trinity::cuse
