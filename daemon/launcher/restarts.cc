#include "daemon/launcher/restarts.h"

#include <algorithm>

namespace trinity::launcher {
namespace {

// A run overwrites its table. A caller that has filled it in again may have changed the input as
// well, so that is a new run although its argument is the same.
Bytes SegmentTableOf(TrappedIoctl& call, ByteView argument) {
  const auto command = static_cast<uint32_t>(call.trap().argument(1));
  if (command != TRINITY_IOCTL_RUN_INPUT || argument.empty()) return {};
  const Result<UniqueFd> file = call.TakeMemory(Load<trinity_ioctl_input>(argument).dbuf_fd);
  Bytes table(TRIV2_SEGMENT_OFFSETS_AT);
  if (!file || pread(file->get(), table.data(), table.size(), 0) < 0) return {};
  return table;
}

}  // namespace

bool Restarts::Unanswered::IsRepeatedBy(TrappedIoctl& later, FileId later_file,
                                        ByteView later_argument) const {
  // The signal may have come between our writing of the outputs and the answer.
  return !call->delivered() && file == later_file &&
         call->trap().int_argument(1) == later.trap().int_argument(1) &&
         call->trap().argument(2) == later.trap().argument(2) &&
         (std::ranges::equal(argument, later_argument) || call->Writes(later_argument)) &&
         segment_table == SegmentTableOf(later, later_argument);
}

void Restarts::Serve(const std::shared_ptr<TrappedIoctl>& call, FileId file, Bytes argument,
                     const std::function<void()>& dispatch) {
  const Context context(call->trap().thread().tid(), call->trap().BlockedSignals());
  // What we have read is this call's only if the thread is still in it.
  if (!call->trap().IsWaiting()) return;

  if (const auto found = unanswered_.find(context); found != unanswered_.end()) {
    TrappedIoctl& earlier = *found->second.call;
    if (found->second.IsRepeatedBy(*call, file, argument)) return earlier.Resume(call->trap());
    if (!call->trap().IsWaiting()) return;
    earlier.Abandon();
    unanswered_.erase(found);
  }
  dispatch();
  if (call->delivered()) return;
  Bytes table = SegmentTableOf(*call, argument);
  unanswered_[context] = {call, file, std::move(argument), std::move(table)};
  if (!forgetting_) ForgetSoon();
}

// Answers that nobody will collect are dropped, since one can hold a buffer.
void Restarts::ForgetSoon() {
  forgetting_ = loop_.After(Call::kCheckPeriod, [this] {
    std::erase_if(unanswered_, [](const auto& item) {
      TrappedIoctl& call = *item.second.call;
      return call.delivered() || call.CheckState() == Call::State::kGone;
    });
    forgetting_ = {};
    if (!unanswered_.empty()) ForgetSoon();
  });
}

}  // namespace trinity::launcher
