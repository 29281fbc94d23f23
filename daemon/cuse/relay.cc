#include "daemon/cuse/relay.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/program.h"
#include "base/text.h"
#include "daemon/cuse/hand_over.h"
#include "daemon/cuse/named_descriptors.h"

namespace trinity::cuse {
namespace {

using enum Note::Kind;

Note::Thread ToThread(const Identity& who) {
  Note::Thread thread{who.pid, who.app_id, who.tid, who.uid};
  SetField(thread.name, who.name);
  return thread;
}

// The kernel's own answer to a call whose server has gone.
constexpr int kDeviceGone = ECONNABORTED;

}  // namespace

// A send fails only if the device has gone. ServeAnswers then refuses the waiting calls.
void Relay::Tell(const Note& note, ByteView rest, std::span<const int> descriptors) const {
  if (!device_.SendWhenAble(MessageOf(note, rest), descriptors)) Cut();
}

void Relay::Cut() const { shutdown(device_.fd(), SHUT_RDWR); }

uint64_t Relay::Admit(CallPtr call) {
  const std::scoped_lock lock(mutex_);
  if (device_gone_) {
    call->Refuse(kDeviceGone);
  } else {
    calls_.emplace(++last_call_, std::move(call));
  }
  return last_call_;
}

void Relay::Forget(uint64_t id) {
  const std::scoped_lock lock(mutex_);
  calls_.erase(id);
}

void Relay::Open(uint64_t file, const Identity& opener) const {
  Tell({.kind = kOpen, .file = file, .who = ToThread(opener)});
}

void Relay::Release(fuse_req_t request, uint64_t file) {
  const auto call = std::make_shared<PendingCall>(request, Ioctl{}, 0, ByteView());
  Tell({.kind = kRelease, .call = Admit(call), .file = file});
}

void Relay::Forward(fuse_req_t request, ForeignThread& thread, uint64_t file, const Ioctl& ioctl,
                    uint64_t address, const Result<Bytes>& argument) {
  const ByteView bytes = argument ? ByteView(*argument) : ByteView();
  const Result<Identity> who = thread.Identify();
  if (!who) {
    fuse_reply_err(request, who.error().code);
    return;
  }
  SendDescriptors(thread, ioctl, bytes);
  Tell({.kind = kIoctl,
        .value = argument ? 0 : argument.error().code,
        .call = Admit(std::make_shared<PendingCall>(request, ioctl, address, bytes)),
        .file = file,
        .command = ioctl.command,
        .address = address,
        .who = ToThread(*who)},
       argument ? bytes : TextBytes(argument.error().reason));
}

void Relay::SendDescriptors(ForeignThread& thread, const Ioctl& ioctl, ByteView argument) {
  TakenDescriptors taken = TakeNamedDescriptors(thread, ioctl, argument);
  for (std::span rest = taken.named; !rest.empty();) {
    std::vector<NamedDescriptor> names;
    std::vector<int> copies;
    for (const TakenDescriptor& each :
         rest.first(std::min(rest.size(), Channel::kMaxDescriptors))) {
      names.push_back(each.name);
      if (each.copy) copies.push_back(each.copy.get());
    }
    Tell({.kind = kDescriptors}, std::as_bytes(std::span(names)), copies);
    rest = rest.subspan(names.size());
  }
  if (taken.foreign.empty()) return;
  const auto foreign = std::make_shared<std::vector<UniqueFd>>(std::move(taken.foreign));
  if (RunErrand([foreign] { foreign->clear(); })) return;
  for (UniqueFd& each : *foreign) each.Release();  // a leak is better than a hang
}

void Relay::ServeAnswers() {
  Bytes room(kMaxMessageBytes);
  for (MutableByteView message = room; auto descriptors = device_.ReceiveAny(message);
       message = room) {
    if (message.size() < sizeof(Note)) break;
    OnNote(Load<Note>(message), message.subspan(sizeof(Note)),
           descriptors->empty() ? UniqueFd() : std::move(descriptors->front()));
  }
  Cut();
  const std::scoped_lock lock(mutex_);
  device_gone_ = true;
  for (const auto& [id, call] : calls_) {
    if (call->made) std::exchange(call->made, std::nullopt)->set_value(kDeviceGone);
    if (!call->has_verdict) call->Refuse(kDeviceGone);
  }
}

void Relay::OnNote(const Note& note, ByteView rest, UniqueFd descriptor) {
  std::unique_lock lock(mutex_);
  const auto found = calls_.find(note.call);
  if (found == calls_.end()) return;
  const CallPtr call = found->second;
  if (note.kind == kMade) {
    if (call->made) std::exchange(call->made, std::nullopt)->set_value(note.value);
    return;
  }
  lock.unlock();
  if (note.kind == kCheck) return OnCheck(note.call, *call);
  if (std::exchange(call->has_verdict, true)) return;
  if (note.kind == kSucceed) return OnSuccess(note, call, rest, std::move(descriptor));
  if (note.kind == kGiveBuffer && call->ioctl.Has(Ioctl::kReturnsBuffer)) {
    return OnBufferWanted(note.call, call);
  }
  Forget(note.call);
  call->Refuse(note.kind == kRefuse && note.value > 0 ? note.value : EIO);
}

void Relay::OnCheck(uint64_t id, PendingCall& call) const {
  if (!call.WasInterrupted()) return;
  const Call::State state = ForeignThread(call.tid).CheckState();
  // An exec by another of the caller's threads waits for the caller to die, which it cannot until
  // it is answered. That exec holds a lock that seizing needs, so the answer must come from here.
  if (state == Call::State::kGone && call.has_verdict && call.ioctl.Has(Ioctl::kReturnsBuffer)) {
    call.Refuse(EINTR);
  }
  Tell({.kind = kState, .value = static_cast<int32_t>(state), .call = id});
}

void Relay::OnSuccess(const Note& note, const CallPtr& call, ByteView argument, UniqueFd payload) {
  const bool payload_fits = note.payload_size == 0 || (note.payload_size <= call->payload.size &&
                                                       fcntl(payload.get(), F_GET_SEALS) >= 0);
  // A success of HWMEM_ALLOC would read as descriptor 0.
  const bool fits = argument.size() == call->ioctl.BytesOut(call->address) && payload_fits &&
                    !call->ioctl.Has(Ioctl::kReturnsBuffer);
  if (fits && !ReportsDelivery(call->ioctl)) {
    Forget(note.call);
    const iovec output{const_cast<std::byte*>(argument.data()), argument.size()};
    const bool is_release = call->ioctl.name.empty();
    if (is_release) {
      call->Refuse(0);  // FUSE answers a release with an error code, which is 0 for success
    } else {
      call->Succeed({&output, 1});
    }
    return;
  }
  const auto outputs = std::make_shared<Outputs>(Outputs{{argument.begin(), argument.end()},
                                                         std::move(payload),
                                                         note.payload_offset,
                                                         note.payload_size});
  const auto report = [this, id = note.call](const Status& status) {
    Report(id, status.map([] { return 0; }));
  };
  if (fits && RunErrand([=] { Deliver(*call, *outputs, report); })) return;
  const Error error = fits ? Error{ENOMEM, "no thread to write the output"}
                           : Error{EIO, "the device's answer does not fit the call"};
  report(Failure(error));
  call->Refuse(error.code);
}

void Relay::OnBufferWanted(uint64_t id, const CallPtr& call) {
  const auto finish = [this, id, call](const Result<int>& fd) {
    Report(id, fd);
    if (!fd) call->Refuse(fd.error().code);
  };
  const auto hand_over = [this, id, call, finish] {
    ForeignThread thread(call->tid);
    // The memfd's name is the top byte of the request's size, which is zero for any size that can
    // be allocated.
    const uint64_t zero_address = call->address + offsetof(trinity_ioctl_hwmem, dbuf_fd) - 1;
    finish(HandOverBuffer({thread, zero_address, [&](int code) { return call->Refuse(code); },
                           [&](int memfd) { return AskDeviceToMake(id, *call, memfd); }}));
  };
  if (!RunErrand(hand_over)) finish(Fail(ENOMEM, "no thread to trace the caller"));
}

Status Relay::AskDeviceToMake(uint64_t id, PendingCall& call, int memfd) {
  std::unique_lock lock(mutex_);
  if (device_gone_) return Fail(kDeviceGone, "the device has gone");
  std::future<int> made = call.made.emplace().get_future();
  lock.unlock();
  Tell({.kind = kMemfd, .call = id}, {}, std::array{memfd});
  const int error = made.get();
  if (error == 0) return {};
  // It becomes the ioctl's result, where a number of the device's choice could pass for a success.
  const bool expected = error == EINVAL || error == kDeviceGone;
  return Fail(expected ? error : ENOMEM, "the device cannot make a buffer of the memfd");
}

void Relay::Report(uint64_t id, const Result<int>& result) {
  Forget(id);
  Tell({.kind = kDelivered, .value = result ? *result : -result.error().code, .call = id},
       result ? ByteView() : TextBytes(result.error().reason));
}

bool Relay::RunErrand(std::function<void()> errand) {
  const std::scoped_lock lock(mutex_);
  Result<std::jthread> thread = StartThread([this, errand = std::move(errand)] {
    errand();
    const std::scoped_lock ending(mutex_);
    --errands_;
    errand_ended_.notify_all();
  });
  if (!thread) return false;
  thread->detach();
  ++errands_;
  return true;
}

bool Relay::AwaitErrands(std::chrono::seconds patience) {
  std::unique_lock lock(mutex_);
  return errand_ended_.wait_for(lock, patience, [this] { return errands_ == 0; });
}

}  // namespace trinity::cuse
