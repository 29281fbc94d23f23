#include "ioctl/exchange.h"

#include "base/log.h"

namespace trinity {

Exchange::Exchange(const Ioctl& ioctl, std::shared_ptr<OpenFile> file, std::shared_ptr<Call> call,
                   uint64_t address)
    : ioctl_(ioctl),
      device_(file->device()),
      file_(std::move(file)),
      call_(std::move(call)),
      address_(address) {}

void Exchange::Begin(Result<Bytes> argument) {
  device().instruments().CountIoctl();
  if (log::Enabled(log::Level::kTrace) || device().instruments().tracing()) {
    start_ = std::chrono::steady_clock::now();
    // Once answered, the caller may be gone before its line is written. The Call remembers it.
    call_->Identify();
  }
  if (argument) {
    argument_ = std::move(*argument);
    argument_.resize(ioctl_.Size(address_));
  } else if (argument.error().code == EFAULT) {
    argument.error().code = ioctl_.FaultCode();
  }

  const bool needs_firmware = (ioctl_.flags & Ioctl::kNeedsFirmware) != 0;
  if (const Status ready = needs_firmware ? device().RequireFirmware() : Status(); !ready) {
    Refuse(ready.error());
  } else if (!argument) {
    Refuse(argument.error());
  } else {
    Serve();
  }
}

void Exchange::Serve() {
  if (!device().faults().Targets(ioctl_.command)) return ioctl_.serve(shared_from_this());
  const Result<Client> client = IdentifyClient();
  if (!client) return Refuse(client.error());
  device().faults().Intercept(*client, ioctl_.command,
                              [self = shared_from_this()](const Result<RunFault>& verdict) {
                                if (!verdict) return self->Refuse(verdict.error());
                                self->fault_ = *verdict;
                                self->ioctl_.serve(self);
                              });
}

Result<Client> Exchange::IdentifyClient() const {
  return Client{TRY(call_->Identify()), file_->id(), *call_, fault_};
}

void Exchange::Finish(const Status& status) {
  FinishWithPayload(status.map([] { return Payload{}; }));
}

void Exchange::FinishWithPayload(Result<Payload> payload) {
  if (!payload) return Refuse(payload.error());
  Trace(nullptr);
  std::vector<Output> outputs;
  if (ioctl_.BytesOut(address_) != 0) outputs.push_back({address_, argument_});
  if (!payload->bytes.empty()) {
    const uint64_t address = ioctl_.payload_range(argument_).address;
    outputs.push_back({address, payload->bytes, std::move(payload->keeper)});
  }
  call_->Succeed(std::move(outputs), ioctl_.FaultCode(),
                 [self = shared_from_this(),
                  on_delivery = std::move(payload->on_delivery)](const Result<int>& result) {
                   if (result && on_delivery) on_delivery();
                   self->Log(result);
                 });
}

void Exchange::FinishWithBuffer(Result<BufferMaker> maker, uint64_t zero_address) {
  if (!maker) return Refuse(maker.error());
  Trace(nullptr);
  // A caller that is killed meanwhile cannot die until its file has been released, and the
  // hand-over cannot end until the caller has died.
  file_.reset();
  call_->GiveBuffer(std::move(*maker), zero_address,
                    [self = shared_from_this()](const Result<int>& result) { self->Log(result); });
}

// The reason is in the log before the caller can print an error of its own, or exit.
void Exchange::Refuse(const Error& error) {
  Log(Failure(error));
  Trace(&error);
  call_->Refuse(error);
}

void Exchange::Log(const Result<int>& result) const {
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
    const auto took = std::chrono::steady_clock::now() - start_;
    outcome += fmt::format(" ({} us)", took / std::chrono::microseconds(1));
  }
  log::At(level, "triv2-{} {}[{}] uid {}: {}({}) = {}", device().index(), who.name, who.pid,
          who.uid, ioctl_.name, argument_.empty() ? "" : ioctl_.describe(argument_), outcome);
}

// Before the answer goes, so that the slice ends inside whatever event the caller has open.
void Exchange::Trace(const Error* error) const {
  if (!device().instruments().tracing()) return;
  const auto end = std::chrono::steady_clock::now();
  device().instruments().TraceIoctl(
      call_->Identify().value_or(Identity{.name = "?"}),
      {ioctl_.name, argument_.empty() ? "" : ioctl_.describe(argument_),
       error == nullptr ? "ok" : ErrnoName(error->code) + ": " + error->reason, start_, end});
}

}  // namespace trinity
