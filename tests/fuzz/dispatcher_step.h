// An input of the dispatcher's target is a sequence of steps, each followed by `size` bytes.
#pragma once

#include <cstdint>

namespace trinity::fuzz {

struct Step {
  enum Action : uint8_t {
    kIoctl,      // `operand` is the command, and the bytes start its argument
    kWrite,      // puts the bytes in descriptor `operand % 256`, at `operand / 256`
    kMakeMemfd,  // of `operand` bytes
    kClose,      // descriptor `operand`
    kReopen,     // the node
    kKill,       // the waiting callers, or signals them if `operand` is odd
    kWait,       // until a waiting caller is answered
    kNumActions
  };
  enum Quirk : uint8_t { kNull = 1, kUnreadable = 2, kUnwritable = 4 };

  uint8_t action = kIoctl;
  uint8_t seat = 0;  // which user, on which device
  uint8_t quirks = 0;
  uint8_t size = 0;
  uint32_t operand = 0;
};

}  // namespace trinity::fuzz
