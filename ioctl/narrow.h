// The commands of 32-bit callers. Every struct is packed, so only the two that hold a pointer
// differ. A transport copies such an argument as the caller has it, and Dispatch widens it, so a
// device sees one form.
#pragma once

#include "base/result.h"
#include "ioctl/ioctls.h"

namespace trinity {

struct NarrowIoctl {
  static constexpr size_t kPointerBytes = 4;

  Ioctl wide;
  size_t pointer_offset;
  UserRange (*payload_range)(ByteView narrow_argument);

  constexpr uint32_t command() const { return wide.command - (kPointerBytes << _IOC_SIZESHIFT); }
};

namespace detail {

// All our processors are little-endian, so the pointer's upper half goes behind it.
inline Bytes WidenPointerAt(size_t offset, ByteView narrow) {
  Bytes wide(narrow.size() + NarrowIoctl::kPointerBytes);
  const size_t cut = offset + NarrowIoctl::kPointerBytes;
  std::ranges::copy(narrow.first(cut), wide.begin());
  std::ranges::copy_backward(narrow.subspan(cut), wide.end());
  return wide;
}

template <const auto& kWide, size_t kOffset>
inline constexpr NarrowIoctl kNarrow{kWide, kOffset, [](ByteView narrow) {
                                       return kWide.payload_range(WidenPointerAt(kOffset, narrow));
                                     }};

}  // namespace detail

inline constexpr std::array kNarrowIoctls{
    detail::kNarrow<ioctls::kGetProfileBuff, offsetof(trinity_ioctl_profile_buff, profile_buf)>,
    detail::kNarrow<ioctls::kFpgaMemcpy, offsetof(trinity_ioctl_fpga_memcpy, user_addr)>,
};

// This makes the 32-bit form of an output a prefix of the 64-bit one.
static_assert(std::ranges::all_of(kNarrowIoctls, [](const NarrowIoctl& row) {
  return !row.wide.Has(Ioctl::kOut) ||
         row.pointer_offset + sizeof(void*) == _IOC_SIZE(row.wide.command);
}));

// Null for any other command.
inline const NarrowIoctl* FindNarrowIoctl(uint32_t command) {
  const auto* found = std::ranges::find(kNarrowIoctls, command, &NarrowIoctl::command);
  return found != kNarrowIoctls.end() ? found : nullptr;
}

inline Bytes Widen(const NarrowIoctl& ioctl, ByteView argument) {
  return detail::WidenPointerAt(ioctl.pointer_offset, argument);
}

// As FindIoctl, for a transport whose callers may have either size.
inline Ioctl FindIoctlOfEitherSize(uint32_t command) {
  const NarrowIoctl* narrow = FindNarrowIoctl(command);
  if (narrow == nullptr) return FindIoctl(command);
  Ioctl ioctl = narrow->wide;
  ioctl.command = command;
  ioctl.payload_range = narrow->payload_range;
  return ioctl;
}

// A driver knows only the form that fits the caller. The other can be a mistake that would pass
// unseen: unpacked on 32-bit Arm, FPGA_MEMCPY has the wide size, with padding in its pointer.
inline Status CheckPointerSize(uint32_t command, bool is_32_bit) {
  for (const NarrowIoctl& row : kNarrowIoctls) {
    if (command != (is_32_bit ? row.wide.command : row.command())) continue;
    return Fail(ENOTTY, "{:#010x} is for {}-bit programs; build against <misc/trinity.h>", command,
                is_32_bit ? 64 : 32);
  }
  return {};
}

}  // namespace trinity
