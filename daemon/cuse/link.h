// How trinity-cuse talks to the devices' process, which has no capability. Each node has a channel
// of its own, on which a message is a Note and then any bytes.
//
// trinity-cuse sends a call only once it has all that the call names: its argument, its caller's
// identity and its descriptors. Nothing that comes back can name a thread, an address or a
// descriptor of the caller's, so a devices' process that has been taken over gains none of them.
#pragma once

#include <sys/types.h>

#include "base/spawn.h"
#include "ioctl/ioctls.h"

namespace trinity::cuse {

// The devices' process starts with this channel. It sends its number of devices, as a uint32_t, and
// gets that many channels back once the nodes exist.
inline constexpr int kSetUpChannelFd = kFirstInheritedFd;

struct Note {
  enum class Kind : uint32_t {
    // To the device.
    kOpen,         // `file`, `who`
    kRelease,      // `file`; answered with kSucceed
    kDescriptors,  // for the next kIoctl: NamedDescriptors, with those that have no error
    kIoctl,        // `file`, `who`, `command`, `address`; the argument, or `value` and a reason
    kState,        // `value` is a Call::State
    kMemfd,        // comes with the caller's new memfd; answered with kMade
    kDelivered,    // the call is over: `value` is its result, or a negative errno with a reason
    // To trinity-cuse.
    kRefuse,      // `value` is the errno
    kSucceed,     // the argument; comes with a memfd, if there is a payload
    kGiveBuffer,  // answered with kMemfd, and at last with kDelivered
    kMade,        // `value` is 0, or the errno
    kCheck,       // answered with kState, if a signal has come
  };

  struct Thread {
    pid_t pid;
    pid_t app_id;
    pid_t tid;
    uid_t uid;
    char name[64];
  };

  Kind kind;
  int32_t value;
  uint64_t call;
  uint64_t file;
  uint64_t command;
  uint64_t address;
  uint64_t payload_offset;  // in the memfd
  uint64_t payload_size;
  Thread who;
};

struct NamedDescriptor {
  int32_t number;  // the caller's
  int32_t error;
};

// An argument has at most 14 bits of size.
inline constexpr size_t kMaxMessageBytes = sizeof(Note) + (1U << _IOC_SIZEBITS);

inline Bytes MessageOf(const Note& note, ByteView rest = {}) {
  Bytes message(sizeof note + rest.size());
  std::ranges::copy(rest, std::ranges::copy(BytesOf(note), message.begin()).out);
  return message;
}

// Whether kSucceed is followed by kDelivered. Otherwise the kernel copies the outputs, and tells
// nobody how that went.
constexpr bool ReportsDelivery(const Ioctl& ioctl) {
  return ioctl.Has(Ioctl::kFaultIsEacces) || ioctl.payload_range != nullptr;
}

}  // namespace trinity::cuse
