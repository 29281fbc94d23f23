#pragma once

#include <condition_variable>
#include <unordered_map>

#include "base/channel.h"
#include "daemon/cuse/link.h"
#include "daemon/cuse/pending_call.h"

namespace trinity::cuse {

// Passes one node's calls to its device, and the device's answers to their callers, once it has
// checked that they fit the call. One thread makes the calls, and another runs ServeAnswers.
class Relay {
 public:
  explicit Relay(Channel device) : device_(std::move(device)) {}
  ~Relay() { AwaitErrands(std::chrono::years(1)); }

  void Open(uint64_t file, const Identity& opener) const;
  void Release(fuse_req_t request, uint64_t file);
  void Forward(fuse_req_t request, ForeignThread& thread, uint64_t file, const Ioctl& ioctl,
               uint64_t address, const Result<Bytes>& argument);

  // Returns when the device has gone, or after Cut.
  void ServeAnswers();
  void Cut() const;

  // For what a caller could make wait for ever. Each errand gets a thread of its own, which then
  // exits. False if there is no thread to be had.
  bool RunErrand(std::function<void()> errand);

  // False if some are still running after that time.
  bool AwaitErrands(std::chrono::seconds patience);

 private:
  using CallPtr = std::shared_ptr<PendingCall>;

  uint64_t Admit(CallPtr call);
  void Forget(uint64_t id);
  void Tell(const Note& note, ByteView rest = {}, std::span<const int> descriptors = {}) const;
  void SendDescriptors(ForeignThread& thread, const Ioctl& ioctl, ByteView argument);
  void OnNote(const Note& note, ByteView rest, UniqueFd descriptor);
  void OnCheck(uint64_t id, PendingCall& call) const;
  void OnSuccess(const Note& note, const CallPtr& call, ByteView argument, UniqueFd payload);
  void OnBufferWanted(uint64_t id, const CallPtr& call);
  Status AskDeviceToMake(uint64_t id, PendingCall& call, int memfd);
  void Report(uint64_t id, const Result<int>& result);

  const Channel device_;
  std::mutex mutex_;
  std::condition_variable errand_ended_;
  size_t errands_ = 0;
  bool device_gone_ = false;
  uint64_t last_call_ = 0;
  std::unordered_map<uint64_t, CallPtr> calls_;
};

}  // namespace trinity::cuse
