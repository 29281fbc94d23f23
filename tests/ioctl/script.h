// The "programs" of scripted_simulator.cc, a stand-in for mRPsim that does as a test tells it.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>

namespace trinity::test {

struct Script {
  enum Action : uint32_t { kFinish, kWaitForGo, kCrash, kExit, kTruncateProfile, kWriteNoProfile };

  Action action = kFinish;
  uint32_t num_records = 3;  // record i runs from cycle 10 i to 10 i + 7
};

// Segment 0, with one layout for a 32-bit test and the 64-bit worker.
struct Stage {
  std::atomic<uint32_t> starts;
  std::atomic<bool> go;
  // What the latest run saw.
  int64_t started_at_ns;
  uint64_t capabilities;
  pid_t worker;
  char header[16];
  char last_segment[16];
  char cmd_path[512];
  char prof_path[512];
  char prefix_share[512];
};

}  // namespace trinity::test
