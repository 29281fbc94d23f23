// An application that knows only the driver's ioctls. Calls return errno, or 0, and assert nothing
// unless they say so, so that they can be made from any thread or child.
#pragma once

#include <misc/trinity_emul.h>
#include <sys/ioctl.h>

#include <functional>
#include <optional>
#include <vector>

#include "base/mapping.h"
#include "base/unique_fd.h"
#include "ioctl/device_node.h"

namespace trinity::test {

struct RawBuffer {
  UniqueFd fd;
  Mapping mapping;

  template <class T>
  T& As() const {
    return *reinterpret_cast<T*>(mapping.bytes().data());
  }
};

class RawDevice {
 public:
  // Asserts that it opens.
  explicit RawDevice(uint32_t index = 0);

  // For an in-process device this is only some file that is no buffer.
  int fd() const { return fd_.get(); }

  // As the system call: -1 and errno on failure.
  int Ioctl(unsigned long command, void* argument) const;

  int Call(unsigned long command, void* argument = nullptr) const {
    return Ioctl(command, argument) < 0 ? errno : 0;
  }

  // For an argument whose result does not matter.
  template <class T>
  int Send(unsigned long command, T argument) const {
    return Call(command, &argument);
  }

  // The argument after a call that must succeed.
  template <class T>
  T Get(unsigned long command, T argument = {}) const {
    RequireSuccess(Call(command, &argument));
    return argument;
  }

  trinity_emul_status Status() const { return Get<trinity_emul_status>(TRINITY_IOCTL_EMUL_STATUS); }
  int Control(uint32_t control) const { return Send(TRINITY_IOCTL_EMUL_CONTROL, control); }

  // Asserts that it works.
  RawBuffer Allocate(uint64_t size, ByteView contents = {}) const;

 private:
  static void RequireSuccess(int error);

  UniqueFd fd_;
  std::optional<DeviceNode> in_process_;
};

// The launcher hears of an open of a stand-in only at its first ioctl.
inline RawDevice UsedDevice() {
  RawDevice device;
  device.Get<uint32_t>(TRINITY_IOCTL_GET_VERSION);
  return device;
}

// A registered program, with a segment table and segments for it.
class RawJob {
 public:
  RawJob(const RawDevice& device, ByteView program, const std::vector<uint64_t>& segment_sizes,
         ByteView header = {});

  // Fills in the table, as every run must.
  void FillTable() const;
  int32_t& TableEntry(size_t index) const { return (&table.As<int32_t>())[index]; }

  int Run() const {
    FillTable();
    return RunWithTableAsItIs();
  }
  int RunWithTableAsItIs() const { return device_.Send(TRINITY_IOCTL_RUN_INPUT, input); }

  RawBuffer program;
  RawBuffer table;
  std::vector<RawBuffer> segments;
  trinity_ioctl_input input{};  // with a fresh req_id and no practical timeout

 private:
  const RawDevice& device_;
};

// A forked copy of the test. Its exit status is what `body` returns. Killed when destroyed.
class Fork {
 public:
  explicit Fork(const std::function<int()>& body);
  Fork(const Fork&) = delete;
  Fork& operator=(const Fork&) = delete;
  ~Fork();

  pid_t pid() const { return pid_; }
  int Wait();

 private:
  pid_t pid_;
};

inline constexpr uid_t kAlice = 61001;
inline constexpr uid_t kBob = 61002;

// What `body` returns in a child that has become this user. Needs root; tag the case [root].
int As(uid_t uid, const std::function<int()>& body);

}  // namespace trinity::test
