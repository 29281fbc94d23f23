// usage: triv2 run -- sampling_cost MODEL.tvn
//
// Measures what it costs a model's runs to have every counter sampled each millisecond and read as
// `triv2 counters watch` reads them. Fails if that is 2% or more.
#include <algorithm>
#include <chrono>
#include <future>

#include "base/file.h"
#include "bench/raw_run.h"
#include "model/tvn.h"
#include "profile/counters/client.h"

namespace trinity {
namespace {

using Clock = std::chrono::steady_clock;
using Run = std::function<Status()>;

constexpr int kRounds = 401;
constexpr int kMedian = kRounds / 2;
// The ranks this far on either side of the median bound it with 95% confidence.
constexpr int kMargin = 20;
constexpr std::chrono::milliseconds kStretch{100};
constexpr std::chrono::milliseconds kReadInterval{50};
constexpr uint32_t kPeriodUs = 1000;
constexpr double kLimit = 1.02;

// The mean, since a median would hide the few runs that meet a read.
Result<double> MillisecondsPerRun(const Run& run) {
  const Clock::time_point start = Clock::now();
  int count = 0;
  for (; Clock::now() - start < kStretch; ++count) TRY(run());
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count() / count;
}

// Returns the number of samples that it read.
Result<size_t> Watch(const DeviceNode& node, std::future<void> stop) {
  profile::SampleReader reader(profile::SampleReader::From::kOldest);
  size_t samples = 0;
  do {
    samples += TRY(reader.Read(node)).samples.size();
  } while (stop.wait_for(kReadInterval) == std::future_status::timeout);
  return samples + TRY(reader.Read(node)).samples.size();
}

Result<double> WhileSampling(const DeviceNode& node, std::span<const uint32_t> ids, const Run& run,
                             size_t& samples) {
  TRY(profile::SelectCounters(node, ids, kPeriodUs));
  std::promise<void> stop;
  auto watched = std::async(std::launch::async, Watch, std::cref(node), stop.get_future());
  Result<double> time = MillisecondsPerRun(run);
  stop.set_value();
  samples += TRY(watched.get());
  TRY(profile::SelectCounters(node, {}, 0));
  return time;
}

Status Main(std::span<char*> arguments) {
  if (arguments.size() != 2) return Fail(EINVAL, "usage: triv2 run -- sampling_cost MODEL.tvn");
  const Run run = TRY(RawRun(TRY(ReadFile(arguments[1], model::kMaxTvnBytes))));
  const DeviceNode node = TRY(DeviceNode::Open(0));
  const std::vector<uint32_t> ids = TRY(
      profile::ResolveCounters(TRY(profile::ListCounters(node)), std::array{std::string("all")}));

  // Each sampled stretch is held against the plain ones on both sides, which cancels drift.
  std::vector<double> plain{TRY(MillisecondsPerRun(run))};
  std::vector<double> cost;
  size_t samples = 0;
  for (int round = 0; round < kRounds; ++round) {
    const double before = plain.back();
    const double sampled = TRY(WhileSampling(node, ids, run, samples));
    plain.push_back(TRY(MillisecondsPerRun(run)));
    cost.push_back(2 * sampled / (before + plain.back()));
  }
  std::ranges::sort(plain);
  std::ranges::sort(cost);
  fmt::print("{:.3f} ms a run; {} samples of {} counters read\n", plain[kMedian], samples,
             ids.size());
  fmt::print("sampled / plain {:.4f} (95% interval {:.4f} to {:.4f})\n", cost[kMedian],
             cost[kMedian - kMargin], cost[kMedian + kMargin]);
  if (cost[kMedian] >= kLimit) return Fail(ERANGE, "the ratio should be under {}", kLimit);
  return {};
}

}  // namespace
}  // namespace trinity

int main(int argc, char** argv) {
  const trinity::Status status = trinity::Main({argv, argv + argc});
  if (!status) fmt::print(stderr, "sampling_cost: {}\n", status.error().reason);
  return status ? 0 : 1;
}
