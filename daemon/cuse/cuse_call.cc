#include "daemon/cuse/cuse_call.h"

#include <atomic>
#include <bit>

#include "daemon/cuse/hand_over.h"

namespace trinity::cuse {
namespace {

// The most that the kernel copies in one direction.
constexpr size_t kMaxTransferBytes = size_t{32} * 4096;

iovec ToIovec(UserRange range) { return {std::bit_cast<void*>(range.address), range.size}; }

class CuseCall final : public Call, public std::enable_shared_from_this<CuseCall> {
 public:
  CuseCall(const IoctlRound& round, SideThreads& threads)
      : request_(round.request),
        declared_bytes_(round.output_bytes),
        threads_(threads),
        thread_(fuse_req_ctx(round.request)->pid) {}

  Result<Identity> Identify() override { return thread_.Identify(); }

  Result<UniqueFd> TakeMemfd(int fd) override {
    UniqueFd copy = TRY(thread_.CopyDescriptor(fd));
    const Status checked = CheckIsWritableMemfd(copy, fd);
    if (checked) return copy;
    // Closing a file of FUSE or CUSE waits for its server, which may be hostile, or be us.
    const auto foreign = std::make_shared<UniqueFd>(std::move(copy));
    threads_.Start([foreign] { *foreign = {}; }, [] {});
    return Failure(checked.error());
  }

  State CheckState() override {
    return fuse_req_interrupted(request_) != 0 ? thread_.CheckState() : State::kWaiting;
  }

  void Refuse(const Error& error) override { RefuseIfUnanswered(error.code); }

  void Succeed(std::vector<Output> outputs, int fault_code, Done done) override {
    size_t total = 0;
    for (const Output& output : outputs) total += output.bytes.size();
    const bool declared = total <= declared_bytes_;
    if (total == 0 || (declared && fault_code == EFAULT)) return Reply(outputs, done);

    // The kernel copies nothing past its limit, and reports a bad pointer as EFAULT without telling
    // us. So these outputs are written directly first, which shows whether they can be.
    const auto written = std::make_shared<Status>(Fail(ENOMEM, "no thread to write the output"));
    threads_.Start([this, outputs, written] { *written = WriteDirectly(outputs); },
                   [=, this, done = std::move(done)] {
                     const bool fault = !*written && written->error().code == EFAULT;
                     if (!fault && declared) return Reply(outputs, done);
                     if (*written) return Reply({}, done);
                     const int code = fault ? fault_code : written->error().code;
                     done(Fail(code, "{}", written->error().reason));
                     RefuseIfUnanswered(code);
                   });
  }

  void GiveBuffer(BufferMaker make, uint64_t zero_address, Done done) override {
    const auto fd = std::make_shared<Result<int>>(Fail(ENOMEM, "no thread to trace the caller"));
    const HandOver job{thread_, zero_address, [this](int code) { return RefuseIfUnanswered(code); },
                       [this, make = std::move(make)](int memfd) {
                         return threads_.AskLoop([&] { return make(memfd); });
                       }};
    AnswerIfKilled();
    threads_.Start([job, fd] { *fd = HandOverBuffer(job); },
                   [this, fd, done = std::move(done)] {
                     kill_check_ = {};
                     if (!*fd) RefuseIfUnanswered(fd->error().code);
                     done(*fd);
                   });
  }

  // Sends the request back for these ranges.
  void Retry(UserRange input, const std::vector<iovec>& outputs) {
    const iovec in = ToIovec(input);
    fuse_reply_ioctl_retry(request_.exchange(nullptr), &in, input.size != 0 ? 1 : 0, outputs.data(),
                           outputs.size());
  }

  // Tells `then`, on the loop, whether the range is a bad pointer.
  void Probe(UserRange range, std::function<void(const Status&)> then) {
    const auto verdict = std::make_shared<Status>();
    threads_.Start(
        [self = shared_from_this(), range, verdict] {
          const Result<Bytes> bytes = self->thread_.Read(range);
          if (!bytes && bytes.error().code == EFAULT) *verdict = Failure(bytes.error());
        },
        [verdict, then = std::move(then)] { then(*verdict); });
  }

 private:
  bool RefuseIfUnanswered(int code) {
    fuse_req_t request = request_.exchange(nullptr);
    if (request != nullptr) fuse_reply_err(request, code);
    return request != nullptr;
  }

  // An exec by another of the caller's threads waits for the caller to die, which it cannot until
  // it is answered. That exec holds a lock that seizing needs, so the answer must come from here.
  void AnswerIfKilled() {
    kill_check_ = threads_.loop().After(kCheckPeriod, [this] {
      if (thread_.CheckState() == State::kGone) return Refuse({EINTR});
      AnswerIfKilled();
    });
  }

  Status WriteDirectly(const std::vector<Output>& outputs) const {
    for (const Output& output : outputs) TRY(thread_.Write(output.address, output.bytes));
    return {};
  }

  void Reply(const std::vector<Output>& outputs, const Done& done) {
    std::vector<iovec> parts;
    parts.reserve(outputs.size());
    for (const Output& output : outputs) {
      parts.push_back({const_cast<std::byte*>(output.bytes.data()), output.bytes.size()});
    }
    fuse_reply_ioctl_iov(request_.exchange(nullptr), 0, parts.data(),
                         static_cast<int>(parts.size()));
    done(0);
  }

  std::atomic<fuse_req_t> request_;  // null once answered
  const size_t declared_bytes_;
  SideThreads& threads_;
  CallingThread thread_;
  Cleanup kill_check_;
};

// The struct, and the caller's buffer if the struct points to one that the kernel can copy.
std::vector<iovec> OutputsOf(const Ioctl& ioctl, const IoctlRound& round) {
  std::vector<iovec> outputs;
  const size_t own_bytes = ioctl.BytesOut(round.address);
  if (ioctl.payload_range != nullptr && round.input.empty()) return outputs;
  if (own_bytes != 0) outputs.push_back(ToIovec({round.address, own_bytes}));
  if (ioctl.payload_range != nullptr) {
    const UserRange payload = ioctl.payload_range(round.input);
    if (payload.size != 0 && payload.size <= kMaxTransferBytes - own_bytes) {
      outputs.push_back(ToIovec(payload));
    }
  }
  return outputs;
}

}  // namespace

void ServeRound(const IoctlRound& round, std::shared_ptr<OpenFile> file, SideThreads& threads) {
  const Ioctl ioctl = FindIoctl(round.command);
  const auto call = std::make_shared<CuseCall>(round, threads);
  const UserRange input{round.address, ioctl.BytesIn(round.address)};
  const std::vector<iovec> outputs = OutputsOf(ioctl, round);
  size_t output_bytes = 0;
  for (const iovec& output : outputs) output_bytes += output.iov_len;

  if (round.input.size() == input.size && round.output_bytes == output_bytes) {
    Dispatch(ioctl, std::move(file), call, round.address,
             Bytes(round.input.begin(), round.input.end()));
  } else if (round.input.size() == input.size || ioctl.FaultCode() == EFAULT) {
    call->Retry(input, outputs);
  } else {
    // If the kernel found the pointer bad it would answer EFAULT itself, where the driver has
    // EACCES.
    call->Probe(input, [=](const Status& readable) {
      if (readable) return call->Retry(input, outputs);
      Dispatch(ioctl, file, call, input.address, Failure(readable.error()));
    });
  }
}

}  // namespace trinity::cuse
