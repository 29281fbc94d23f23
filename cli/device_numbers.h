#pragma once

#include <algorithm>

#include "base/text.h"
#include "ioctl/ioctls.h"

namespace trinity::cli {

// The values of a repeatable --device, without repeats.
inline Result<std::vector<uint32_t>> ParseDeviceNumbers(const std::vector<std::string>& words) {
  std::vector<uint32_t> devices;
  for (const std::string& word : words) {
    const uint64_t number = ParseUnsigned(word).value_or(kMaxDevices);
    if (number >= kMaxDevices) {
      return Fail(EINVAL, "--device takes a number from 0 to {}, not '{}'", kMaxDevices - 1, word);
    }
    if (std::ranges::count(devices, number) == 0) devices.push_back(static_cast<uint32_t>(number));
  }
  return devices;
}

}  // namespace trinity::cli
