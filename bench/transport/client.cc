// The application whose calls bench/transport/run.py times.
//
//   transport_client version NODE    prints the median microseconds of a GET_VERSION
//   transport_client run [MODEL.tvn] the same for a RUN_INPUT; by default of one instruction
//   transport_client hold MODEL.tvn  prints its segments' bytes, then runs it until its input ends
#include <fcntl.h>
#include <misc/trinity.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <chrono>
#include <numeric>

#include "base/file.h"
#include "bench/raw_run.h"
#include "model/tvn.h"
#include "tests/model/sample_models.h"

namespace trinity::bench {
namespace {

Status PrintMedianMicroseconds(const std::function<Status()>& call) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  TRY(call());
  for (const auto end = Clock::now() + std::chrono::milliseconds(200); Clock::now() < end;) {
    const auto start = Clock::now();
    TRY(call());
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  fmt::print("{:.2f}\n", times[times.size() / 2]);
  return {};
}

Status TimeVersion(const std::string& node) {
  const UniqueFd fd(open(node.c_str(), O_RDWR));
  return PrintMedianMicroseconds([&]() -> Status {
    uint32_t version = 0;
    if (ioctl(fd.get(), TRINITY_IOCTL_GET_VERSION, &version) == 0 && version == 0x03020000) {
      return {};
    }
    return FailErrno("GET_VERSION on {}", node);
  });
}

Status Main(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "version") return TimeVersion(words[1]);
  if (words.empty()) return Fail(EINVAL, "see the top of bench/transport/client.cc");
  const Bytes file =
      words.size() == 2 ? TRY(ReadFile(words[1], model::kMaxTvnBytes)) : test::CountingModel(1);
  const std::function<Status()> run = TRY(RawRun(file));
  if (words[0] == "run") return PrintMedianMicroseconds(run);

  TRY(run());
  const npubin_meta meta = TRY(model::ParseHeader(file));
  fmt::print("{}\n",
             std::accumulate(meta.segment_size, meta.segment_size + meta.segment_num, uint64_t{0}));
  fflush(stdout);
  for (pollfd input{STDIN_FILENO, POLLIN}; poll(&input, 1, 0) == 0;) TRY(run());
  return {};
}

}  // namespace
}  // namespace trinity::bench

int main(int argc, char** argv) {
  const trinity::Status status = trinity::bench::Main({argv + 1, argv + argc});
  if (!status) fmt::print(stderr, "{}\n", status.error().reason);
  return status ? 0 : 1;
}
