// seccomp user notification: system calls that wait for our answer.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "daemon/foreign_thread.h"
#include "ioctl/carrier.h"

namespace trinity::launcher {

// The receiving end of the filter.
struct Filter {
  UniqueFd listener;
  // Before Linux 5.19, a signal takes a call away even after we have received it.
  bool interruptible = false;
};

// One trapped call. Answering a thread that no longer waits for it does nothing.
class Trap {
 public:
  Trap(const Filter& filter, uint64_t id, ForeignThread thread, bool is_32_bit, long number,
       std::array<uint64_t, 6> arguments)
      : listener_(filter.listener.get()),
        interruptible_(filter.interruptible),
        id_(id),
        is_32_bit_(is_32_bit),
        number_(number),
        arguments_(arguments),
        thread_(std::move(thread)) {}

  bool interruptible() const { return interruptible_; }
  bool is_32_bit() const { return is_32_bit_; }
  long number() const { return number_; }
  bool is_ioctl() const;
  // Whether it was unpacked from a parcel, so that the kernel cannot carry it out.
  bool was_carried() const { return guest_mask_.has_value(); }
  uint64_t argument(int index) const { return arguments_[index]; }
  int int_argument(int index) const { return static_cast<int>(arguments_[index]); }
  ForeignThread& thread() { return thread_; }

  // Where the parcel is, if this call carries an ioctl out of qemu-user (ioctl/carrier.h).
  std::optional<UserRange> FindParcel() const;

  // Turns it into that ioctl, as the emulated program made it.
  void Unpack(const trinity_parcel& parcel);

  bool is_carried() const { return guest_mask_.has_value(); }

  // Where the process has what the program knows by this address. They differ only under qemu-user.
  uint64_t HostAddress(uint64_t address) const { return address + guest_base_; }

  // The program's mask, which under qemu-user is not the thread's.
  uint64_t BlockedSignals() const { return guest_mask_ ? *guest_mask_ : thread_.BlockedSignals(); }

  // The same call, sharing nothing that another thread must not touch.
  Trap ForSideThread() const {
    Trap copy = *this;
    copy.thread_ = ForeignThread(thread_.tid());
    return copy;
  }

  // "/proc/TID/" and then `rest`.
  std::string ProcPath(std::string_view rest) const;
  std::string DescriptorPath(int fd) const;

  bool IsWaiting() const;

  // Fails with ESRCH if the thread no longer waits. Its id may have a new owner by then: a thread
  // that calls exec takes over the id of the main thread.
  Status Write(uint64_t address, ByteView bytes) const;

  // Each of these answers the call; ReturnDescriptor only if it succeeds. False if the thread no
  // longer waits.
  void PassThrough() const;
  bool Succeed() const { return Answer(0); }
  bool Refuse(int code) const { return Answer(-code); }
  Result<int> ReturnDescriptor(int fd, bool close_on_exec) const;

  // Puts `fd` in the place of the thread's descriptor `target`, as dup2 would.
  Status ReplaceDescriptor(int target, int fd, bool close_on_exec) const;

 private:
  bool SleepsInCall() const;
  bool Answer(int error) const;
  Result<int> AddDescriptor(int fd, uint32_t flags, int target, bool close_on_exec) const;

  int listener_;
  bool interruptible_;
  uint64_t id_;
  bool is_32_bit_;
  long number_;
  std::array<uint64_t, 6> arguments_;
  ForeignThread thread_;
  uint64_t guest_base_ = 0;
  std::optional<uint64_t> guest_mask_;  // set once a parcel is unpacked
};

class Listener {
 public:
  explicit Listener(Filter filter);

  int fd() const { return filter_.listener.get(); }

  // To be called when fd() is readable. Empty if a signal has withdrawn the call.
  std::optional<Trap> Receive();

 private:
  Filter filter_;
  ForeignThread last_caller_{0};
};

}  // namespace trinity::launcher
