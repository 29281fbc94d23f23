#include "ioctl/dispatch.h"

#include <algorithm>
#include <array>

#include "ioctl/describe.h"
#include "ioctl/exchange.h"

namespace trinity {
namespace {

using ExchangePtr = std::shared_ptr<Exchange>;

constexpr uint32_t kIn = Ioctl::kReads;
constexpr uint32_t kOut = Ioctl::kWrites;
constexpr uint32_t kInOut = kIn | kOut;
constexpr uint32_t kEacces = Ioctl::kFaultIsEacces;
constexpr uint32_t kFirmware = Ioctl::kNeedsFirmware;

// The argument's type, from the shape of a vtable member.
template <class T>
T ArgumentOf(T (Device::*)());
template <class R, class Vtable, class T>
std::remove_const_t<T> ArgumentOf(R (Vtable::*)(const Client&, T&));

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

template <class T>
std::string DescribeAs(ByteView argument) {
  return Describe(Load<T>(argument));
}

template <class T>
consteval Ioctl Row(uint32_t command, std::string_view name, uint32_t flags,
                    void (*serve)(const ExchangePtr&),
                    std::string (*describe)(ByteView) = DescribeAs<T>) {
  if (_IOC_SIZE(command) != sizeof(T)) throw "the handler's argument is not the command's";
  return {command, name, flags, serve, describe};
}

// Calls a member that needs to know the client.
template <auto kMember, class... Args>
auto ForClient(Exchange& exchange, Args&&... args) {
  return exchange.IdentifyClient().and_then([&](const Client& client) {
    return (OwnerOf(kMember, exchange.device()).*kMember)(client, std::forward<Args>(args)...);
  });
}

// A value that is the same for every caller, so finding out who asks is spared.
template <auto kMember, class T = decltype(ArgumentOf(kMember))>
consteval Ioctl Query(uint32_t command, std::string_view name) {
  return Row<T>(command, name, kOut, [](const ExchangePtr& exchange) {
    *exchange->argument<T>() = (exchange->device().*kMember)();
    exchange->Finish({});
  });
}

template <auto kMember, class T = decltype(ArgumentOf(kMember))>
void ServeCommand(const ExchangePtr& exchange) {
  exchange->Finish(ForClient<kMember>(*exchange, *exchange->argument<T>()));
}

template <auto kMember, class T = decltype(ArgumentOf(kMember))>
consteval Ioctl Command(uint32_t command, std::string_view name, uint32_t flags) {
  return Row<T>(command, name, flags, ServeCommand<kMember>);
}

UserRange PayloadRange(const trinity_ioctl_profile_buff& buff) {
  return {reinterpret_cast<uintptr_t>(buff.profile_buf), buff.profile_size};
}

UserRange PayloadRange(const trinity_ioctl_fpga_memcpy& copy) {
  return {reinterpret_cast<uintptr_t>(copy.user_addr), RoundUp(copy.user_size, 4)};
}

// A command that also writes through a pointer in its argument.
template <auto kMember, class T = decltype(ArgumentOf(kMember))>
consteval Ioctl Copy(uint32_t command, std::string_view name, uint32_t flags) {
  Ioctl row = Row<T>(command, name, flags, [](const ExchangePtr& exchange) {
    exchange->FinishWithPayload(ForClient<kMember>(*exchange, *exchange->argument<T>()));
  });
  row.payload_range = [](ByteView argument) { return PayloadRange(Load<T>(argument)); };
  return row;
}

void ServeAllocation(const ExchangePtr& exchange) {
  // No size that can be allocated reaches the top byte of its field.
  const uint64_t zero_address = exchange->address() + offsetof(trinity_ioctl_hwmem, dbuf_fd) - 1;
  exchange->FinishWithBuffer(
      ForClient<&Device::AllocateBuffer>(*exchange, *exchange->argument<trinity_ioctl_hwmem>()),
      zero_address);
}

void ServeRun(const ExchangePtr& exchange) {
  const Status accepted =
      ForClient<&Device::RunInput>(*exchange, *exchange->argument<trinity_ioctl_input>(),
                                   [exchange](const Status& status) { exchange->Finish(status); });
  if (!accepted) exchange->Finish(accepted);
}

void ServeStopRequests(const ExchangePtr& exchange) {
  exchange->Finish(ForClient<&Device::StopRequests>(*exchange));
}

void ServeIdu(const ExchangePtr& exchange) {
  exchange->Finish(ForClient<&Device::SetIdu>(*exchange, exchange->argument<trinity_ioctl_idu>()));
}

// A command and its name.
#define NAMED(name) TRINITY_IOCTL_##name, #name

constexpr std::array kIoctls{
    Query<&Device::GetVersion>(NAMED(GET_VERSION)),
    Query<&Device::GetApiLevel>(NAMED(GET_API_LEVEL)),
    Query<&Device::GetState>(NAMED(GET_STATE)),
    Query<&Device::GetTops>(NAMED(GET_TOPS)),
    Query<&Device::GetDspm>(NAMED(GET_DSPM)),
    Query<&Device::GetNextRequest>(NAMED(GET_NEXT_REQUEST)),
    Row<trinity_ioctl_hwmem>(NAMED(HWMEM_ALLOC), kIn, ServeAllocation,
                             DescribeWith<trinity_ioctl_hwmem, DescribeAllocation>),
    Row<trinity_ioctl_hwmem>(NAMED(HWMEM_DEALLOC), kIn, ServeCommand<&Device::DeallocateBuffer>,
                             DescribeWith<trinity_ioctl_hwmem, DescribeDeallocation>),
    Command<&Device::RegisterModel>(NAMED(REGISTER_MODEL), kInOut),
    Command<&Device::DeregisterModel>(NAMED(DEREGISTER_MODEL), kIn),
    Row<trinity_ioctl_input>(NAMED(RUN_INPUT), kInOut | kEacces | kFirmware, ServeRun),
    Ioctl{NAMED(STOP_REQUESTS), kFirmware, ServeStopRequests},
    Command<&Device::StopRequest>(NAMED(STOP_REQUEST), kIn),
    Command<&Device::StatCurrentApp>(NAMED(STAT_CURRENT_APP), kInOut | kEacces),
    Command<&Device::StatApps>(NAMED(STAT_APPS), kInOut | kEacces),
    Command<&Device::StatRequests>(NAMED(STAT_REQS), kInOut | kEacces),
    Command<&Device::GetProfileMeta>(NAMED(GET_PROFILE_META), kInOut | kEacces),
    Copy<&Device::GetProfileBuff>(NAMED(GET_PROFILE_BUFF), kInOut | kEacces),
    Row<trinity_ioctl_idu>(NAMED(IDU_SET), kIn | kEacces | Ioctl::kMayBeNull, ServeIdu),
    Copy<&Device::FpgaMemcpy>(NAMED(FPGA_MEMCPY), kIn),

    Query<&Device::GetIdentity>(NAMED(EMUL_IDENTITY)),
    Command<&Device::ImportBuffer>(NAMED(EMUL_IMPORT), kIn),
    Command<&Device::GetProfilePath>(NAMED(EMUL_PROFILE_PATH), kInOut),
    Command<&Device::Control>(NAMED(EMUL_CONTROL), kIn),
    Query<&Device::GetStatus>(NAMED(EMUL_STATUS)),
    Command<&Device::GetActivity>(NAMED(EMUL_ACTIVITY), kOut),
    Command<&Device::GetSetting>(NAMED(EMUL_SETTING), kInOut),

    Command<&Faults::AddRule>(NAMED(EMUL_FAULT_ADD), kInOut),
    Command<&Faults::ListRules>(NAMED(EMUL_FAULT_LIST), kOut),
    Command<&Faults::ClearRules>(NAMED(EMUL_FAULT_CLEAR), kIn),

    Command<&Instruments::DescribeCounter>(NAMED(EMUL_COUNTER_INFO), kInOut),
    Command<&Instruments::SelectCounters>(NAMED(EMUL_COUNTER_SELECT), kIn),
    Command<&Instruments::GetCounterStatus>(NAMED(EMUL_COUNTER_STATUS), kInOut),
    Command<&Instruments::ListActiveCounters>(NAMED(EMUL_COUNTER_ACTIVE), kInOut),
    Command<&Instruments::ReadSamples>(NAMED(EMUL_COUNTER_READ), kInOut),
    Command<&Instruments::UseCycleCounter>(NAMED(EMUL_CYCLE_COUNTER), kInOut),
    Command<&Instruments::TraceEvent>(NAMED(EMUL_TRACE_EVENT), kIn),
};

// The low 16 bits: the driver's magic and the command's number.
constexpr uint32_t NumberOf(uint32_t command) { return command & 0xffff; }

consteval bool NumbersAscend() {
  return std::ranges::adjacent_find(kIoctls, std::greater_equal(), [](const Ioctl& row) {
           return NumberOf(row.command);
         }) == kIoctls.end();
}
static_assert(NumbersAscend(), "rows are in order, and no number has two");

void ServeUnknown(const ExchangePtr& exchange) {
  const uint32_t command = exchange->command();
  const auto* twin = std::ranges::find_if(
      kIoctls, [&](const Ioctl& row) { return NumberOf(row.command) == NumberOf(command); });
  if (twin == kIoctls.end()) {
    exchange->Finish(
        Fail(ENOTTY, "the driver handles no command {:#010x}; see <misc/trinity.h>", command));
  } else {
    exchange->Finish(Fail(ENOTTY,
                          "{:#010x} has the number of {}, but that is {:#010x}, with a packed "
                          "argument of {} bytes; build against <misc/trinity.h>",
                          command, twin->name, twin->command, _IOC_SIZE(twin->command)));
  }
}

}  // namespace

Ioctl FindIoctl(uint32_t command) {
  const auto* row = std::ranges::find(kIoctls, command, &Ioctl::command);
  if (row != kIoctls.end()) return *row;
  return {command, "unknown ioctl", 0, ServeUnknown, [](ByteView) { return std::string(); }};
}

std::span<const Ioctl> DriverIoctls() {
  return {kIoctls.begin(),
          std::ranges::find(kIoctls, TRINITY_IOCTL_EMUL_IDENTITY, &Ioctl::command)};
}

void Dispatch(const Ioctl& ioctl, std::shared_ptr<OpenFile> file, std::shared_ptr<Call> call,
              uint64_t address, Result<Bytes> argument) {
  std::make_shared<Exchange>(ioctl, std::move(file), std::move(call), address)
      ->Begin(std::move(argument));
}

}  // namespace trinity
