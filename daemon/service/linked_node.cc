#include "daemon/service/linked_node.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "daemon/foreign_thread.h"
#include "ioctl/dispatch.h"
#include "ioctl/narrow.h"

namespace trinity::cuse {
namespace {

using enum Note::Kind;

Identity ToIdentity(const Note::Thread& who) {
  return {who.pid, who.app_id, who.uid, std::string(FieldText(who.name)), who.tid};
}

Result<UniqueFd> Duplicate(int fd) {
  UniqueFd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy) return FailErrno("cannot copy a descriptor");
  return copy;
}

Failure CannotTake(int fd, int error) {
  if (error == EBADF) return Fail(EBADF, "descriptor {} is not open", fd);
  if (error == EINVAL) return Failure(CheckIsUsableMemory({}, fd).error());
  errno = error;
  return FailErrno("cannot take descriptor {} from the caller", fd);
}

Result<UniqueFd> MemfdWith(const Output& payload) {
  if (payload.memfd >= 0) return Duplicate(payload.memfd);
  UniqueFd memfd = TRY(CreateMemfd("triv2-payload"));
  TRY(WriteAll(memfd.get(), payload.bytes));
  return memfd;
}

}  // namespace

class LinkedNode::LinkedCall final : public Call {
 public:
  LinkedCall(LinkedNode& node, const Note& note)
      : node_(&node),
        id_(note.call),
        ioctl_(FindIoctlOfEitherSize(note.command)),
        address_(note.address),
        who_(ToIdentity(note.who)) {
    // A call whose argument could not be read names no descriptors, and may arrive ahead of the
    // call that they were sent for.
    if (note.value == 0) descriptors_.swap(node.named_descriptors_);
  }

  const Ioctl& ioctl() const { return ioctl_; }

  Result<Identity> Identify() override { return who_; }

  Result<UniqueFd> TakeMemory(int fd) override {
    const auto found = descriptors_.find(fd);
    if (found == descriptors_.end()) return CannotTake(fd, EBADF);
    return found->second.and_then([](const UniqueFd& copy) { return Duplicate(copy.get()); });
  }

  // Returns the last state that trinity-cuse reported, and asks for a newer one for the next check.
  State CheckState() override {
    Tell({.kind = kCheck});
    return state_;
  }

  void Refuse(const Error& error) override {
    Tell({.kind = kRefuse, .value = error.code});
    End();
  }

  void Succeed(std::vector<Output> outputs, int /*fault_code*/, Done done) override {
    const bool has_argument = ioctl_.BytesOut(address_) != 0;
    Note note{.kind = kSucceed};
    Result<UniqueFd> payload;
    if (outputs.size() > (has_argument ? 1 : 0)) {
      payload = MemfdWith(outputs.back());
      note.payload_offset = outputs.back().memfd_offset;
      note.payload_size = outputs.back().bytes.size();
    }
    if (!payload) {
      done(Failure(payload.error()));
      return Refuse(payload.error());
    }
    const bool will_hear = ReportsDelivery(ioctl_) && node_ != nullptr;
    if (will_hear) {
      done_ = std::move(done);
    } else {
      done(0);
    }
    descriptors_.clear();
    Tell(note, has_argument ? outputs.front().bytes : ByteView(), std::move(*payload));
    if (!will_hear) End();
  }

  void GiveBuffer(BufferMaker make, Done done) override {
    if (node_ == nullptr) return done(Fail(ECONNABORTED, "the node has gone"));
    make_ = std::move(make);
    done_ = std::move(done);
    Tell({.kind = kGiveBuffer});
    KeepChecking();
  }

  void OnNote(const Note& note, ByteView rest, const std::vector<UniqueFd>& descriptors) {
    if (note.kind == kState) {
      state_ = static_cast<State>(note.value);
    } else if (note.kind == kMemfd) {
      made_ = descriptors.empty() ? CannotTake(0, EMFILE) : make_(descriptors.front().get());
      Tell({.kind = kMade, .value = made_ ? 0 : made_.error().code});
    } else if (note.value >= 0) {
      Conclude(note.value);
    } else {
      Conclude(made_ ? Fail(-note.value, "{}", AsText(rest)) : Failure(made_.error()));
    }
  }

  // For when the node goes away. Code that still holds the call then sees its caller as gone.
  void Orphan() {
    node_ = nullptr;
    state_ = State::kGone;
    Conclude(Fail(ECONNABORTED, "the node has gone"));
  }

 private:
  void Tell(Note note, ByteView rest = {}, UniqueFd descriptor = {}) {
    note.call = id_;
    if (node_ != nullptr) node_->Tell(note, rest, std::move(descriptor));
  }

  // A caller that is killed in a hand-over may need trinity-cuse to notice that.
  void KeepChecking() {
    check_ = node_->loop_.After(kCheckPeriod, [this] {
      CheckState();
      KeepChecking();
    });
  }

  void Conclude(const Result<int>& result) {
    check_ = {};
    make_ = nullptr;
    if (done_) std::exchange(done_, nullptr)(result);
    End();
  }

  void End() {
    descriptors_.clear();
    if (LinkedNode* node = std::exchange(node_, nullptr)) node->calls_.erase(id_);
  }

  LinkedNode* node_;  // null once the call is over
  const uint64_t id_;
  const Ioctl ioctl_;
  const uint64_t address_;
  const Identity who_;
  std::map<int, Result<UniqueFd>> descriptors_;
  State state_ = State::kWaiting;
  BufferMaker make_;
  Status made_;
  Done done_;
  Cleanup check_;
};

LinkedNode::LinkedNode(EventLoop& loop, Device& device, Channel link, EventLoop::Callback on_lost)
    : loop_(loop),
      device_(device),
      link_(std::move(link)),
      on_lost_(std::move(on_lost)),
      readable_(loop.Watch(link_.fd(), [this](int) { OnReadable(); })) {}

LinkedNode::~LinkedNode() { Disconnect(); }

void LinkedNode::Disconnect() {
  readable_ = {};
  writable_ = {};
  outbox_.clear();
  for (const auto& [id, call] : std::exchange(calls_, {})) call->Orphan();
  files_.clear();
}

void LinkedNode::OnReadable() {
  MutableByteView message = room_;
  Result<std::vector<UniqueFd>> descriptors = link_.ReceiveAny(message);
  if (descriptors) {
    return OnNote(Load<Note>(message), message.subspan(sizeof(Note)), std::move(*descriptors));
  }
  Disconnect();
  on_lost_();
}

void LinkedNode::OnNote(const Note& note, ByteView rest, std::vector<UniqueFd> descriptors) {
  switch (note.kind) {
    case kOpen:
      files_[note.file] = std::make_shared<OpenFile>(device_, ToIdentity(note.who));
      return;
    // An answered ioctl may still hold the file for a moment, and close should not return before
    // the device has let go of it.
    case kRelease:
      return files_.extract(note.file).mapped()->AfterRelease(
          [this, call = note.call] { Tell({.kind = kSucceed, .call = call}); });
    case kDescriptors:
      return NoteDescriptors(rest, std::move(descriptors));
    case kIoctl:
      return OnIoctl(note, rest);
    default:
      if (const auto found = calls_.find(note.call); found != calls_.end()) {
        std::shared_ptr(found->second)->OnNote(note, rest, descriptors);
      }
  }
}

void LinkedNode::NoteDescriptors(ByteView names, std::vector<UniqueFd> descriptors) {
  auto next = descriptors.begin();
  for (; !names.empty(); names = names.subspan(sizeof(NamedDescriptor))) {
    const auto [fd, error] = Load<NamedDescriptor>(names);
    if (error == 0 && next != descriptors.end()) {
      named_descriptors_.insert_or_assign(fd, std::move(*next++));
    } else {
      named_descriptors_.insert_or_assign(fd, CannotTake(fd, error != 0 ? error : EMFILE));
    }
  }
}

void LinkedNode::OnIoctl(const Note& note, ByteView rest) {
  const auto call = std::make_shared<LinkedCall>(*this, note);
  calls_[note.call] = call;
  Dispatch(call->ioctl(), files_.at(note.file), call, note.address,
           note.value == 0 ? Result<Bytes>(Bytes(rest.begin(), rest.end()))
                           : Fail(note.value, "{}", AsText(rest)));
}

void LinkedNode::Tell(const Note& note, ByteView rest, UniqueFd descriptor) {
  if (!readable_) return;
  outbox_.push_back({MessageOf(note, rest), std::move(descriptor)});
  if (!writable_) Flush();
}

// Any other failure means that the link is closed, which OnReadable will find.
void LinkedNode::Flush() {
  for (; !outbox_.empty(); outbox_.pop_front()) {
    const Letter& letter = outbox_.front();
    const int fd = letter.descriptor.get();
    const Status sent = link_.Send(letter.message, std::span(&fd, letter.descriptor ? 1 : 0));
    if (sent || sent.error().code != EAGAIN) continue;
    if (!writable_) writable_ = loop_.Watch(link_.fd(), [this](int) { Flush(); }, POLLOUT);
    return;
  }
  writable_ = {};
}

}  // namespace trinity::cuse
