#include "ioctl/dispatched_call.h"

#include "base/log.h"

namespace trinity {

DispatchedCall::DispatchedCall(const Ioctl& ioctl, const Handler& handler,
                               std::shared_ptr<OpenFile> file, std::shared_ptr<Call> call,
                               uint64_t address, size_t bytes_out)
    : ioctl_(ioctl),
      handler_(handler),
      device_(file->device()),
      file_(std::move(file)),
      call_(std::move(call)),
      address_(address),
      bytes_out_(bytes_out) {}

void DispatchedCall::Begin(Result<Bytes> argument) {
  if (log::Enabled(log::Level::kTrace)) PrepareForTrace();
  if (argument) {
    argument_ = std::move(*argument);
    argument_.resize(ioctl_.Size(address_));
  } else if (argument.error().code == EFAULT) {
    argument.error().code = ioctl_.FaultCode();
  }
  for (Interceptor* interceptor : device_.interceptors()) interceptor->OnArrival(*this);
  argument ? Proceed()
           : Refuse(device_.CheckCommand(ioctl_).and_then([&] { return argument; }).error());
}

void DispatchedCall::PrepareForTrace() {
  arrival_ = std::chrono::steady_clock::now();
  call_->Identify();  // the Call remembers it
}

void DispatchedCall::Proceed() {
  // This is checked each time that the call proceeds, since an interceptor may have held it for a
  // while.
  if (const Status ready = device_.CheckCommand(ioctl_); !ready) return Refuse(ready.error());
  const std::shared_ptr<DispatchedCall> self = shared_from_this();
  const std::span interceptors = device_.interceptors();
  while (next_interceptor_ < interceptors.size()) {
    if (interceptors[next_interceptor_++]->Intercept(self)) return;
  }
  handler_.serve(self);
}

std::string DispatchedCall::DescribeArgument() const {
  return argument_.empty() ? "" : handler_.describe(argument_);
}

void DispatchedCall::AnnounceAnswer(const Status& answer) {
  for (Interceptor* interceptor : device_.interceptors()) interceptor->OnAnswer(*this, answer);
}

Result<Caller> DispatchedCall::IdentifyCaller() const {
  return Caller{TRY(call_->Identify()), file_->id(), *call_, fault_};
}

void DispatchedCall::Finish(const Status& status) {
  FinishWithPayload(status.map([] { return Payload{}; }));
}

void DispatchedCall::FinishWithPayload(Result<Payload> payload) {
  if (!payload) return Refuse(payload.error());
  AnnounceAnswer({});
  std::vector<Output> outputs;
  if (bytes_out_ != 0) outputs.push_back({address_, ByteView(argument_).first(bytes_out_)});
  if (!payload->bytes.empty()) {
    const uint64_t address = ioctl_.payload_range(argument_).address;
    outputs.push_back({address, payload->bytes, std::move(payload->keeper), payload->memfd,
                       payload->memfd_offset});
  }
  call_->Succeed(std::move(outputs), ioctl_.FaultCode(),
                 [self = shared_from_this(),
                  on_delivery = std::move(payload->on_delivery)](const Result<int>& result) {
                   if (result && on_delivery) on_delivery();
                   self->Log(result);
                 });
}

void DispatchedCall::FinishWithBuffer(Result<BufferMaker> maker) {
  if (!maker) return Refuse(maker.error());
  AnnounceAnswer({});
  // A caller that is killed meanwhile cannot die until its file has been released, and the
  // hand-over cannot end until the caller has died.
  file_.reset();
  const auto make = [this, maker = std::move(*maker)](int memfd) {
    return maker(memfd).map([&] {
      for (Interceptor* each : device_.interceptors()) each->OnBufferMade(*this, memfd);
    });
  };
  call_->GiveBuffer(make, [self = shared_from_this()](const Result<int>& result) {
    for (Interceptor* each : self->device_.interceptors()) each->OnBufferGiven(*self, result);
    self->Log(result);
  });
}

// Logs first and answers second, so that the reason appears before the caller prints an error of
// its own or exits.
void DispatchedCall::Refuse(const Error& error) {
  Log(Failure(error));
  AnnounceAnswer(Failure(error));
  call_->Refuse(error);
}

void DispatchedCall::Log(const Result<int>& result) const {
  // Libraries try other drivers' commands on any descriptor, as isatty does.
  const bool is_news = !result && _IOC_TYPE(ioctl_.command) == TRINITY_MAGIC;
  const log::Level news_level = call_->PassesReasonsOn() ? log::Level::kInfo : log::Level::kError;
  const log::Level level = is_news ? news_level : log::Level::kTrace;
  if (!log::Enabled(level)) return;

  const Identity who = call_->Identify().value_or(Identity{.name = "?"});
  std::string outcome =
      result ? fmt::format("{}", *result)
             : fmt::format("{}: {}", ErrnoName(result.error().code), result.error().reason);
  if (log::Enabled(log::Level::kTrace)) {
    const auto took = std::chrono::steady_clock::now() - arrival_;
    outcome += fmt::format(" ({} us)", took / std::chrono::microseconds(1));
  }
  log::At(level, "triv2-{} {}[{}] uid {}: {}({}) = {}", device().index(), who.name, who.pid,
          who.uid, ioctl_.name, DescribeArgument(), outcome);
}

}  // namespace trinity
