#include "ioctl/dispatch.h"

#include <algorithm>
#include <array>

#include "ioctl/describe.h"
#include "ioctl/dispatched_call.h"
#include "ioctl/narrow.h"

namespace trinity {
namespace {

using CallPtr = std::shared_ptr<DispatchedCall>;

// The object that a vtable member is called on.
template <class Member>
Device& OwnerOf(Member Device::* /*member*/, Device& device) {
  return device;
}
template <class Member>
Instruments& OwnerOf(Member Instruments::* /*member*/, Device& device) {
  return device.instruments();
}
template <class Member>
Faults& OwnerOf(Member Faults::* /*member*/, Device& device) {
  return device.faults();
}

template <class T, std::string (*kDescribe)(const T&)>
std::string DescribeWith(ByteView argument) {
  return kDescribe(Load<T>(argument));
}

// A struct needs no Describe, and then the log shows nothing of it.
template <class T>
std::string DescribeAs(ByteView argument) {
  if constexpr (requires { Describe(Load<T>(argument)); }) return Describe(Load<T>(argument));
  return "";
}

// Calls a member that needs to know the caller.
template <auto kMember, class... Args>
auto ForCaller(DispatchedCall& call, Args&&... args) {
  return call.IdentifyCaller().and_then([&](const Caller& caller) {
    return (OwnerOf(kMember, call.device()).*kMember)(caller, std::forward<Args>(args)...);
  });
}

// The same for a member that takes a Completion.
template <auto kMember, class... Args>
void ServeInTime(const CallPtr& call, Args&&... args) {
  const Status accepted = ForCaller<kMember>(
      *call, std::forward<Args>(args)..., [call](const Status& status) { call->Finish(status); });
  if (!accepted) call->Finish(accepted);
}

// A member whose value is the same for every caller, so the caller is not looked up.
template <auto kMember, class T>
consteval Handler Query(const TypedIoctl<T>& ioctl) {
  static_assert(std::is_same_v<decltype(kMember), T (Device::*)()>);
  const auto serve = [](const CallPtr& call) {
    *call->argument<T>() = (call->device().*kMember)();
    call->Finish({});
  };
  return {ioctl.command, serve, DescribeAs<T>};
}

// A member that answers at once.
template <auto kMember, class T>
consteval Handler Command(const TypedIoctl<T>& ioctl,
                          std::string (*describe)(ByteView) = DescribeAs<T>) {
  const auto serve = [](const CallPtr& call) {
    call->Finish(ForCaller<kMember>(*call, *call->argument<T>()));
  };
  return {ioctl.command, serve, describe};
}

// A member that may answer later.
template <auto kMember, class T>
consteval Handler Deferred(const TypedIoctl<T>& ioctl) {
  const auto serve = [](const CallPtr& call) { ServeInTime<kMember>(call, *call->argument<T>()); };
  return {ioctl.command, serve, DescribeAs<T>};
}

// A member that answers with a Payload.
template <auto kMember, class T>
consteval Handler Copy(const TypedIoctl<T>& ioctl) {
  const auto serve = [](const CallPtr& call) {
    call->FinishWithPayload(ForCaller<kMember>(*call, *call->argument<T>()));
  };
  return {ioctl.command, serve, DescribeAs<T>};
}

void ServeAllocation(const CallPtr& call) {
  const Status accepted = ForCaller<&Device::AllocateBuffer>(
      *call, *call->argument<trinity_ioctl_hwmem>(),
      [call](Result<BufferMaker> maker) { call->FinishWithBuffer(std::move(maker)); });
  if (!accepted) call->Finish(accepted);
}

void ServeIdu(const CallPtr& call) {
  ServeInTime<&Device::SetIdu>(call, call->argument<trinity_ioctl_idu>());
}

constexpr std::array kHandlers{
    Query<&Device::GetVersion>(ioctls::kGetVersion),
    Query<&Device::GetApiLevel>(ioctls::kGetApiLevel),
    Query<&Device::GetState>(ioctls::kGetState),
    Query<&Device::GetTops>(ioctls::kGetTops),
    Query<&Device::GetDspm>(ioctls::kGetDspm),
    Query<&Device::GetNextRequest>(ioctls::kGetNextRequest),
    Handler{ioctls::kHwmemAlloc.command, ServeAllocation,
            DescribeWith<trinity_ioctl_hwmem, DescribeAllocation>},
    Command<&Device::DeallocateBuffer>(ioctls::kHwmemDealloc,
                                       DescribeWith<trinity_ioctl_hwmem, DescribeDeallocation>),
    Command<&Device::RegisterModel>(ioctls::kRegisterModel),
    Command<&Device::DeregisterModel>(ioctls::kDeregisterModel),
    Deferred<&Device::RunInput>(ioctls::kRunInput),
    Handler{ioctls::kStopRequests.command, ServeInTime<&Device::StopRequests>},
    Deferred<&Device::StopRequest>(ioctls::kStopRequest),
    Command<&Device::StatCurrentApp>(ioctls::kStatCurrentApp),
    Command<&Device::StatApps>(ioctls::kStatApps),
    Command<&Device::StatRequests>(ioctls::kStatReqs),
    Command<&Device::GetProfileMeta>(ioctls::kGetProfileMeta),
    Copy<&Device::GetProfileBuff>(ioctls::kGetProfileBuff),
    Handler{ioctls::kIduSet.command, ServeIdu, DescribeAs<trinity_ioctl_idu>},
    Copy<&Device::FpgaMemcpy>(ioctls::kFpgaMemcpy),

    Query<&Device::GetIdentity>(ioctls::kEmulIdentity),
    Deferred<&Device::ImportBuffer>(ioctls::kEmulImport),
    Deferred<&Device::GetProfilePath>(ioctls::kEmulProfilePath),
    Deferred<&Device::Control>(ioctls::kEmulControl),
    Query<&Device::GetStatus>(ioctls::kEmulStatus),
    Command<&Device::GetActivity>(ioctls::kEmulActivity),
    Command<&Device::GetSetting>(ioctls::kEmulSetting),

    Command<&Faults::AddRule>(ioctls::kEmulFaultAdd),
    Command<&Faults::ListRules>(ioctls::kEmulFaultList),
    Command<&Faults::ClearRules>(ioctls::kEmulFaultClear),

    Command<&Instruments::DescribeCounter>(ioctls::kEmulCounterInfo),
    Command<&Instruments::SelectCounters>(ioctls::kEmulCounterSelect),
    Command<&Instruments::GetCounterStatus>(ioctls::kEmulCounterStatus),
    Command<&Instruments::ListActiveCounters>(ioctls::kEmulCounterActive),
    Command<&Instruments::ReadSamples>(ioctls::kEmulCounterRead),
    Command<&Instruments::UseCycleCounter>(ioctls::kEmulCycleCounter),
    Command<&Instruments::TraceEvent>(ioctls::kEmulTraceEvent),
    Command<&Instruments::GetUsage>(ioctls::kEmulUsage),

    Query<&Device::GetManner>(ioctls::kEmulManner),
    Command<&Device::TakeNote>(ioctls::kEmulNote),
    Command<&Device::SetExactEndings>(ioctls::kEmulExactEndings),
    Deferred<&Device::CancelRequest>(ioctls::kEmulCancel),
};
static_assert(std::ranges::equal(kHandlers, ioctls::kAll, {}, &Handler::command, &Ioctl::command),
              "each described ioctl has a handler, in the same order");

// The low 16 bits: the driver's magic and the command's number.
constexpr uint32_t NumberOf(uint32_t command) { return command & 0xffff; }

consteval bool NumbersAscend() {
  return std::ranges::adjacent_find(ioctls::kAll, std::greater_equal(), [](const Ioctl& row) {
           return NumberOf(row.command);
         }) == ioctls::kAll.end();
}
static_assert(NumbersAscend(), "rows are in order, and no number has two");

void ServeUnknown(const CallPtr& call) {
  const uint32_t command = call->ioctl().command;
  const auto* twin = std::ranges::find_if(
      ioctls::kAll, [&](const Ioctl& row) { return NumberOf(row.command) == NumberOf(command); });
  if (twin == ioctls::kAll.end()) {
    call->Finish(
        Fail(ENOTTY, "the driver handles no command {:#010x}; see <misc/trinity.h>", command));
  } else {
    call->Finish(Fail(ENOTTY,
                      "{:#010x} has the number of {}, but that is {:#010x}, with a packed "
                      "argument of {} bytes; build against <misc/trinity.h>",
                      command, twin->name, twin->command, _IOC_SIZE(twin->command)));
  }
}

constexpr Handler kUnknownHandler{0, ServeUnknown, [](ByteView) { return std::string(); }};

}  // namespace

void Dispatch(const Ioctl& ioctl, std::shared_ptr<OpenFile> file, std::shared_ptr<Call> call,
              uint64_t address, Result<Bytes> argument) {
  const NarrowIoctl* narrow = FindNarrowIoctl(ioctl.command);
  const Ioctl& wide = narrow != nullptr ? narrow->wide : ioctl;
  if (narrow != nullptr && argument) *argument = Widen(*narrow, *argument);
  const auto* row = std::ranges::find(kHandlers, wide.command, &Handler::command);
  const Handler& handler = row != kHandlers.end() ? *row : kUnknownHandler;
  std::make_shared<DispatchedCall>(wide, handler, std::move(file), std::move(call), address,
                                   ioctl.BytesOut(address))
      ->Begin(std::move(argument));
}

}  // namespace trinity
