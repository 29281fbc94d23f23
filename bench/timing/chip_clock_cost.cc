// usage: triv2 run --timing --set device.compute=false -- chip_clock_cost MODEL.tvn [REQUESTS]
//
// Measures how much longer a call takes than the chip would, and how the launcher's memory changes
// with the number of requests. Fails if the median call adds 0.3 ms or more, or if the last nine
// tenths of the requests add more than 1 MiB.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "bench/raw_run.h"
#include "ioctl/device_node.h"
#include "model/tvn.h"

namespace trinity {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

constexpr uint64_t kDefaultRequests = 2000;
constexpr Microseconds kMostAdded{300};
constexpr int64_t kMostGrowthKiB = 1024;

Result<int64_t> LauncherResidentKiB() {
  int64_t pages = 0;
  int64_t resident_pages = 0;
  if (!(std::ifstream(fmt::format("/proc/{}/statm", getppid())) >> pages >> resident_pages)) {
    return Fail(EIO, "cannot read the launcher's use of memory");
  }
  return resident_pages * sysconf(_SC_PAGESIZE) / 1024;
}

Status Main(std::span<char*> arguments) {
  const auto requests = arguments.size() == 3 ? ParseUnsigned(arguments[2]) : kDefaultRequests;
  const Result<DeviceNode> node = DeviceNode::Open(0);
  if (arguments.size() < 2 || arguments.size() > 3 || requests.value_or(0) < 10 || !node ||
      node->manner().device_clock == 0) {
    return Fail(EINVAL,
                "usage: triv2 run --timing --set device.compute=false -- chip_clock_cost "
                "MODEL.tvn [REQUESTS]");
  }
  const auto run = TRY(RawRun(TRY(ReadFile(arguments[1], model::kMaxTvnBytes))));
  TRY(run());
  const Microseconds chip = std::chrono::nanoseconds(+TRY(node->Query(ioctls::kEmulUsage)).busy_ns);

  std::vector<Microseconds> added;
  added.reserve(*requests);
  int64_t early_kib = 0;
  while (added.size() < *requests) {
    if (added.size() == *requests / 10) early_kib = TRY(LauncherResidentKiB());
    const auto start = std::chrono::steady_clock::now();
    TRY(run());
    added.push_back(std::chrono::steady_clock::now() - start - chip);
  }
  const int64_t final_kib = TRY(LauncherResidentKiB());
  std::ranges::sort(added);
  const Microseconds median = added[added.size() / 2];
  fmt::print(
      "the chip takes {:.1f} us; a call adds {:.1f} us at the median, and {:.1f} us at p99\n",
      chip.count(), median.count(), added[added.size() * 99 / 100].count());
  fmt::print("the launcher holds {} KiB after {} requests, and {} KiB after {}\n", early_kib,
             *requests / 10, final_kib, *requests);
  if (median >= kMostAdded) return Fail(ERANGE, "the median should be under 0.3 ms");
  if (final_kib - early_kib > kMostGrowthKiB) return Fail(ERANGE, "the memory should not grow");
  return {};
}

}  // namespace
}  // namespace trinity

int main(int argc, char** argv) {
  const trinity::Status status = trinity::Main({argv, argv + argc});
  if (!status) fmt::print(stderr, "chip_clock_cost: {}\n", status.error().reason);
  return status ? 0 : 1;
}
