// Makes an ioctl take effect once on kernels before 5.19.
//
// There a signal takes a thread out of a call that we are already serving, and tells us nothing.
// After its handler the thread makes the call again, by SA_RESTART or by a loop around EINTR. So we
// go on with the first call, and give its answer to the thread's next one if that is the same.
#pragma once

#include <map>

#include "base/event_loop.h"
#include "daemon/launcher/trapped_ioctl.h"
#include "ioctl/device.h"

namespace trinity::launcher {

class Restarts {
 public:
  explicit Restarts(EventLoop& loop) : loop_(loop) {}

  // Calls `dispatch`, unless `call` only repeats one whose answer its thread has not had.
  void Serve(const std::shared_ptr<TrappedIoctl>& call, FileId file, Bytes argument,
             const std::function<void()>& dispatch);

 private:
  // A handler runs with other signals blocked, which tells its calls from the interrupted one.
  using Context = std::pair<pid_t, uint64_t>;

  struct Unanswered {
    std::shared_ptr<TrappedIoctl> call;
    FileId file;
    Bytes argument;
    Bytes segment_table;  // as the device left it

    bool IsRepeatedBy(TrappedIoctl& later, FileId later_file, ByteView later_argument) const;
  };

  void ForgetSoon();

  EventLoop& loop_;
  std::map<Context, Unanswered> unanswered_;
  Cleanup forgetting_;
};

}  // namespace trinity::launcher
