// seccomp user notification: system calls that wait for our answer.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>

#include "daemon/calling_thread.h"

namespace trinity::launcher {

// One trapped call. Answering a thread that has been killed meanwhile does nothing.
class Trap {
 public:
  Trap(int listener, uint64_t id, CallingThread thread, long number,
       std::array<uint64_t, 6> arguments)
      : listener_(listener),
        id_(id),
        number_(number),
        arguments_(arguments),
        thread_(std::move(thread)) {}

  long number() const { return number_; }
  uint64_t argument(int index) const { return arguments_[index]; }
  int int_argument(int index) const { return static_cast<int>(arguments_[index]); }
  CallingThread& thread() { return thread_; }

  // "/proc/TID/" and then `rest`.
  std::string ProcPath(std::string_view rest) const;
  std::string DescriptorPath(int fd) const;

  bool IsWaiting() const;

  // Fails if the thread has been killed, since its id may have passed to another.
  Status Write(uint64_t address, ByteView bytes) const;

  // Each of these answers the call; ReturnDescriptor only if it succeeds.
  void PassThrough() const;
  void Succeed() const { Refuse(0); }
  void Refuse(int code) const;
  Result<int> ReturnDescriptor(int fd, bool close_on_exec) const;

  // Puts `fd` in the place of the thread's descriptor `target`, as dup2 would.
  Status ReplaceDescriptor(int target, int fd, bool close_on_exec) const;

 private:
  Result<int> AddDescriptor(int fd, uint32_t flags, int target, bool close_on_exec) const;

  int listener_;
  uint64_t id_;
  long number_;
  std::array<uint64_t, 6> arguments_;
  CallingThread thread_;
  std::chrono::steady_clock::time_point received_ = std::chrono::steady_clock::now();
};

class Listener {
 public:
  explicit Listener(UniqueFd fd);

  int fd() const { return fd_.get(); }

  // To be called when fd() is readable. Empty if a signal has withdrawn the call.
  std::optional<Trap> Receive();

 private:
  UniqueFd fd_;
  CallingThread last_caller_{0};
};

}  // namespace trinity::launcher
