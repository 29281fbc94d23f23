// usage: triv2 run -- sampling_cost MODEL.tvn
//
// Measures what it costs a model's run to have every counter sampled each millisecond, and the
// samples read as often as `triv2 counters watch` reads them. Fails if that is 2% or more.
#include <algorithm>
#include <chrono>

#include "base/file.h"
#include "bench/raw_run.h"
#include "model/tvn.h"
#include "profile/counters/client.h"

namespace trinity {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kPairs = 1601;
constexpr int kMedian = kPairs / 2;
// The ranks this far on either side of the median bound it with 95% confidence.
constexpr int kMargin = 40;
constexpr uint32_t kPeriodUs = 1000;
constexpr int kReadIntervalMs = 50;
constexpr double kLimit = 1.02;

Result<double> Milliseconds(const std::function<Status()>& work) {
  const Clock::time_point start = Clock::now();
  TRY(work());
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

Status Main(std::span<char*> arguments) {
  if (arguments.size() != 2) return Fail(EINVAL, "usage: triv2 run -- sampling_cost MODEL.tvn");
  const auto run = TRY(RawRun(TRY(ReadFile(arguments[1], model::kMaxTvnBytes))));
  const DeviceNode node = TRY(DeviceNode::Open(0));
  const std::vector<uint32_t> ids = TRY(
      profile::ResolveCounters(TRY(profile::ListCounters(node)), std::array{std::string("all")}));

  profile::SampleReader reader(profile::SampleReader::From::kOldest);
  size_t samples = 0;
  const auto read = [&] {
    return reader.Read(node).map([&](const auto& batch) { samples += batch.samples.size(); });
  };

  // Neighbouring runs meet the same noise.
  std::vector<double> plain;
  std::vector<double> ratios;
  std::vector<double> reads;
  for (int pair = 0; pair < kPairs; ++pair) {
    TRY(profile::SelectCounters(node, {}, 0));
    plain.push_back(TRY(Milliseconds(run)));
    TRY(profile::SelectCounters(node, ids, kPeriodUs));
    ratios.push_back(TRY(Milliseconds(run)) / plain.back());
    reads.push_back(TRY(Milliseconds(read)));
  }
  for (std::vector<double>* values : {&plain, &ratios, &reads}) std::ranges::sort(*values);
  // As if every read held the runs up.
  const double total = ratios[kMedian] + reads[kMedian] / kReadIntervalMs;
  fmt::print("{:.3f} ms a run; {} samples of {} counters\n", plain[kMedian], samples, ids.size());
  fmt::print("sampled / plain: {:.4f} (95% interval {:.4f} to {:.4f})\n", ratios[kMedian],
             ratios[kMedian - kMargin], ratios[kMedian + kMargin]);
  fmt::print("with a read of {:.3f} ms every {} ms: {:.4f}\n", reads[kMedian], kReadIntervalMs,
             total);
  if (total >= kLimit) return Fail(ERANGE, "the ratio should be under {}", kLimit);
  return {};
}

}  // namespace
}  // namespace trinity

int main(int argc, char** argv) {
  const trinity::Status status = trinity::Main({argv, argv + argc});
  if (!status) fmt::print(stderr, "sampling_cost: {}\n", status.error().reason);
  return status ? 0 : 1;
}
