// What the launcher needs to know of a program that is built for Arm.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace trinity::launcher {

struct ArmAbi {
  std::string_view name;      // Debian's
  std::string_view triplet;   // which names its cross compiler, and its root under /usr
  std::string_view qemu;      // the program that emulates it
  std::string_view platform;  // its folder of daemon/preload
  std::string_view loader;    // glibc's
};

inline constexpr ArmAbi kArm64{"arm64", "aarch64-linux-gnu", "qemu-aarch64", "aarch64",
                               "/lib/ld-linux-aarch64.so.1"};
inline constexpr ArmAbi kArmhf{"armhf", "arm-linux-gnueabihf", "qemu-arm", "v7l",
                               "/lib/ld-linux-armhf.so.3"};
inline constexpr ArmAbi kArmel{"armel", "arm-linux-gnueabi", "qemu-arm", "v7l",
                               "/lib/ld-linux.so.3"};
inline constexpr std::array kArmAbis{&kArm64, &kArmhf, &kArmel};

struct ArmProgram {
  const ArmAbi* abi;
  std::string loader;           // empty if it is static
  bool carries_ioctls = false;  // as libnpu-engine does; see ioctl/carrier.h
};

// Nothing unless the file can be read, and is a little-endian Arm program.
std::optional<ArmProgram> ExamineArmProgram(const std::string& path);

}  // namespace trinity::launcher
