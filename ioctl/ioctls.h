// One description of each ioctl, which clients, transports and the dispatch table all go by.
#pragma once

#include <misc/trinity_emul.h>
#include <misc/trinity_emul_checks.h>
#include <misc/trinity_emul_counters.h>
#include <misc/trinity_emul_faults.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>
#include <string_view>

#include "base/bytes.h"

namespace trinity {

inline constexpr uint32_t kMaxDevices = 8;

// A range of the caller's address space.
struct UserRange {
  uint64_t address = 0;
  uint64_t size = 0;
};

struct Ioctl {
  enum Flags : uint32_t {
    kIn = 1,              // the argument is copied in
    kOut = 2,             // and, on success, out
    kInOut = kIn | kOut,  // both
    kMayBeNull = 4,       // a null pointer is an empty argument
    kNeedsFirmware = 8,   // checked before anything else
    kFaultIsEacces = 16,  // a bad pointer gives EACCES, not EFAULT
    kNamesSegments = 32,  // its first descriptor is a segment table, which names more
    kReturnsBuffer = 64,  // its result is a new descriptor
  };

  uint32_t command;
  std::string_view name;
  uint32_t flags = 0;
  // Where in the argument it has descriptors. A transport takes no others from the caller.
  std::span<const size_t> descriptor_offsets;
  // For a command that also writes through a pointer in its argument.
  UserRange (*payload_range)(ByteView argument) = nullptr;

  constexpr bool Has(Flags flag) const { return (flags & flag) != 0; }

  // How many bytes of the argument at `address` go each way.
  size_t BytesIn(uint64_t address) const { return Has(kIn) ? Size(address) : 0; }
  size_t BytesOut(uint64_t address) const { return Has(kOut) ? Size(address) : 0; }
  size_t Size(uint64_t address) const {
    return address == 0 && Has(kMayBeNull) ? 0 : _IOC_SIZE(command);
  }

  int FaultCode() const { return Has(kFaultIsEacces) ? EACCES : EFAULT; }
};

// An ioctl whose argument is a T.
template <class T>
struct TypedIoctl : Ioctl {
  consteval TypedIoctl(const Ioctl& ioctl) : Ioctl(ioctl) {
    if (_IOC_SIZE(command) != sizeof(T)) throw "the type is not the command's";
  }
};

namespace ioctls {

using enum Ioctl::Flags;

template <size_t... kOffsets>
inline constexpr std::array<size_t, sizeof...(kOffsets)> kDescriptorsAt{kOffsets...};

inline constexpr auto kDescriptorsOfNote = [] {
  std::array<size_t, TRINITY_EMUL_NOTE_OPERANDS_MAX + 1> offsets{offsetof(trinity_emul_note, fd)};
  for (size_t i = 0; i < TRINITY_EMUL_NOTE_OPERANDS_MAX; ++i) {
    offsets[i + 1] = offsetof(trinity_emul_note, operands) + (i * sizeof(trinity_emul_operand));
  }
  return offsets;
}();

inline UserRange ProfileRange(ByteView argument) {
  const auto buff = Load<trinity_ioctl_profile_buff>(argument);
  return {reinterpret_cast<uintptr_t>(buff.profile_buf), buff.profile_size};
}

inline UserRange CopyRange(ByteView argument) {
  const auto copy = Load<trinity_ioctl_fpga_memcpy>(argument);
  return {reinterpret_cast<uintptr_t>(copy.user_addr), RoundUp(copy.user_size, 4)};
}

#define TRINITY_DESCRIBE(constant, name, type, ...)    \
  inline constexpr TypedIoctl<type> constant {         \
    Ioctl { TRINITY_IOCTL_##name, #name, __VA_ARGS__ } \
  }

TRINITY_DESCRIBE(kGetVersion, GET_VERSION, uint32_t, kOut);
TRINITY_DESCRIBE(kGetApiLevel, GET_API_LEVEL, uint32_t, kOut);
TRINITY_DESCRIBE(kGetState, GET_STATE, int32_t, kOut);
TRINITY_DESCRIBE(kGetTops, GET_TOPS, uint32_t, kOut);
TRINITY_DESCRIBE(kGetDspm, GET_DSPM, uint32_t, kOut);
TRINITY_DESCRIBE(kGetNextRequest, GET_NEXT_REQUEST, int32_t, kOut);
TRINITY_DESCRIBE(kHwmemAlloc, HWMEM_ALLOC, trinity_ioctl_hwmem, kIn | kReturnsBuffer);
TRINITY_DESCRIBE(kHwmemDealloc, HWMEM_DEALLOC, trinity_ioctl_hwmem, kIn,
                 kDescriptorsAt<offsetof(trinity_ioctl_hwmem, dbuf_fd)>);
TRINITY_DESCRIBE(kRegisterModel, REGISTER_MODEL, trinity_ioctl_model, kInOut,
                 kDescriptorsAt<offsetof(trinity_ioctl_model, dbuf_fd),
                                offsetof(trinity_ioctl_model, metadata_dbuf_fd),
                                offsetof(trinity_ioctl_model, metadata_ext_dbuf_fd)>);
TRINITY_DESCRIBE(kDeregisterModel, DEREGISTER_MODEL, uint64_t, kIn);
TRINITY_DESCRIBE(kRunInput, RUN_INPUT, trinity_ioctl_input,
                 kInOut | kFaultIsEacces | kNeedsFirmware | kNamesSegments,
                 kDescriptorsAt<offsetof(trinity_ioctl_input, dbuf_fd)>);
inline constexpr Ioctl kStopRequests{TRINITY_IOCTL_STOP_REQUESTS, "STOP_REQUESTS", kNeedsFirmware};
TRINITY_DESCRIBE(kStopRequest, STOP_REQUEST, int32_t, kIn);
TRINITY_DESCRIBE(kStatCurrentApp, STAT_CURRENT_APP, trinity_ioctl_stat_app,
                 kInOut | kFaultIsEacces);
TRINITY_DESCRIBE(kStatApps, STAT_APPS, trinity_ioctl_stat_apps, kInOut | kFaultIsEacces);
TRINITY_DESCRIBE(kStatReqs, STAT_REQS, trinity_ioctl_stat_reqs, kInOut | kFaultIsEacces);
TRINITY_DESCRIBE(kGetProfileMeta, GET_PROFILE_META, trinity_ioctl_profile_meta,
                 kInOut | kFaultIsEacces);
TRINITY_DESCRIBE(kGetProfileBuff, GET_PROFILE_BUFF, trinity_ioctl_profile_buff,
                 kInOut | kFaultIsEacces, {}, ProfileRange);
TRINITY_DESCRIBE(kIduSet, IDU_SET, trinity_ioctl_idu, kIn | kFaultIsEacces | kMayBeNull,
                 kDescriptorsAt<0, 4, 8, 12>);
TRINITY_DESCRIBE(kFpgaMemcpy, FPGA_MEMCPY, trinity_ioctl_fpga_memcpy, kIn,
                 kDescriptorsAt<offsetof(trinity_ioctl_fpga_memcpy, dbuf_fd)>, CopyRange);

TRINITY_DESCRIBE(kEmulIdentity, EMUL_IDENTITY, trinity_emul_identity, kOut);
TRINITY_DESCRIBE(kEmulImport, EMUL_IMPORT, int32_t, kIn, kDescriptorsAt<0>);
TRINITY_DESCRIBE(kEmulProfilePath, EMUL_PROFILE_PATH, trinity_emul_profile_path, kInOut);
TRINITY_DESCRIBE(kEmulControl, EMUL_CONTROL, uint32_t, kIn);
TRINITY_DESCRIBE(kEmulStatus, EMUL_STATUS, trinity_emul_status, kOut);
TRINITY_DESCRIBE(kEmulActivity, EMUL_ACTIVITY, trinity_emul_activity, kOut);
TRINITY_DESCRIBE(kEmulSetting, EMUL_SETTING, trinity_emul_setting, kInOut);
TRINITY_DESCRIBE(kEmulFaultAdd, EMUL_FAULT_ADD, trinity_emul_fault, kInOut);
TRINITY_DESCRIBE(kEmulFaultList, EMUL_FAULT_LIST, trinity_emul_faults, kOut);
TRINITY_DESCRIBE(kEmulFaultClear, EMUL_FAULT_CLEAR, uint32_t, kIn);
TRINITY_DESCRIBE(kEmulCounterInfo, EMUL_COUNTER_INFO, trinity_emul_counter_info, kInOut);
TRINITY_DESCRIBE(kEmulCounterSelect, EMUL_COUNTER_SELECT, trinity_emul_counter_selection, kIn);
TRINITY_DESCRIBE(kEmulCounterStatus, EMUL_COUNTER_STATUS, trinity_emul_counter_status, kInOut);
TRINITY_DESCRIBE(kEmulCounterActive, EMUL_COUNTER_ACTIVE, trinity_emul_active_counters, kInOut);
TRINITY_DESCRIBE(kEmulCounterRead, EMUL_COUNTER_READ, trinity_emul_counter_samples, kInOut);
TRINITY_DESCRIBE(kEmulCycleCounter, EMUL_CYCLE_COUNTER, trinity_emul_cycle_counter, kInOut);
TRINITY_DESCRIBE(kEmulTraceEvent, EMUL_TRACE_EVENT, trinity_emul_trace_event, kIn);
TRINITY_DESCRIBE(kEmulUsage, EMUL_USAGE, trinity_emul_usage, kOut);
TRINITY_DESCRIBE(kEmulManner, EMUL_MANNER, trinity_emul_manner, kOut);
TRINITY_DESCRIBE(kEmulNote, EMUL_NOTE, trinity_emul_note, kIn, kDescriptorsOfNote);
TRINITY_DESCRIBE(kEmulExactEndings, EMUL_EXACT_ENDINGS, uint32_t, kIn);
TRINITY_DESCRIBE(kEmulCancel, EMUL_CANCEL, int32_t, kIn);

#undef TRINITY_DESCRIBE

// In the order of their numbers.
inline constexpr auto kAll = std::to_array<Ioctl>({
    kGetVersion,        kGetApiLevel,       kGetState,        kGetTops,
    kGetDspm,           kGetNextRequest,    kHwmemAlloc,      kHwmemDealloc,
    kRegisterModel,     kDeregisterModel,   kRunInput,        kStopRequests,
    kStopRequest,       kStatCurrentApp,    kStatApps,        kStatReqs,
    kGetProfileMeta,    kGetProfileBuff,    kIduSet,          kFpgaMemcpy,
    kEmulIdentity,      kEmulImport,        kEmulProfilePath, kEmulControl,
    kEmulStatus,        kEmulActivity,      kEmulSetting,     kEmulFaultAdd,
    kEmulFaultList,     kEmulFaultClear,    kEmulCounterInfo, kEmulCounterSelect,
    kEmulCounterStatus, kEmulCounterActive, kEmulCounterRead, kEmulCycleCounter,
    kEmulTraceEvent,    kEmulUsage,         kEmulManner,      kEmulNote,
    kEmulExactEndings,  kEmulCancel,
});

}  // namespace ioctls

// An unknown command gets a description that copies nothing.
constexpr Ioctl FindIoctl(uint32_t command) {
  const auto* found = std::ranges::find(ioctls::kAll, command, &Ioctl::command);
  return found != ioctls::kAll.end() ? *found : Ioctl{command, "unknown ioctl"};
}

// The commands that the real driver has, as opposed to the emulator's own.
constexpr std::span<const Ioctl> DriverIoctls() {
  return {ioctls::kAll.begin(),
          std::ranges::find(ioctls::kAll, TRINITY_IOCTL_EMUL_IDENTITY, &Ioctl::command)};
}

}  // namespace trinity
