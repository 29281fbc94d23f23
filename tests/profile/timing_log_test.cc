#include "profile/timing/timing_log.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "profile/report/timing_formats.h"
#include "tests/support/catch.h"

namespace trinity::profile {
namespace {

using namespace std::chrono_literals;
using enum RequestOutcome;

TimingLog::Time At(Duration time) { return TimingLog::Time(1h + time); }

void RunAlone(TimingLog& log, const ModelKey& key, Duration start, Duration length) {
  TimingLog::Entry entry = log.NewEntry(key, 1);
  log.NoteArrived(entry, At(start));
  log.NoteTurnStarted(entry, At(start));
  log.NoteEnded(entry, kFinished, At(start + length));
}

// "urgent" preempts "slow" for 5 ms, and later a request of "urgent" times out without a turn.
DeviceTiming TwoModels(const std::string& slow_name = "slow") {
  TimingLog log;
  TimingLog::Entry slow = log.NewEntry({slow_name}, 1);
  TimingLog::Entry urgent = log.NewEntry({"urgent"}, 2);
  log.NoteArrived(slow, At(0ms));
  log.NoteTurnStarted(slow, At(0ms));
  log.NoteArrived(urgent, At(8ms));
  log.NoteTurnPaused(slow, At(10ms));
  log.NoteTurnStarted(urgent, At(10ms));
  log.NoteEnded(urgent, kFinished, At(15ms));
  log.NoteTurnStarted(slow, At(15ms));
  log.NoteEnded(slow, kFinished, At(25ms));
  log.NoteArrived(urgent, At(90ms));
  log.NoteEnded(urgent, kTimedOut, At(100ms));
  log.NoteLateCall(3ms);
  return log.Sum();
}

TEST_CASE("the timing report has the load, and each model's latency, wait and whom it waited for") {
  const std::array devices{TwoModels()};
  const auto report = nlohmann::json::parse(TimingJson({"app", devices}));
  CHECK(report["version"] == 1);
  const auto& device = report["devices"][0];
  CHECK(device["load"] == 0.25);
  CHECK(device["late_calls"] == 1);
  CHECK(device["models"][1] == nlohmann::json::parse(R"({
    "name": "urgent", "requests": 2, "finished": 1, "timeouts": 1, "rate_hz": null,
    "latency_us": {"median": 7000, "p99": 10000, "max": 10000},
    "wait_us": {"median": 2000, "p99": 10000, "max": 10000},
    "waited_for": [{"name": "slow", "total_us": 2000}]})"));
  CHECK(device["models"][0]["latency_us"]["max"] == 25000);
  CHECK(device["models"][0]["wait_us"]["max"] == 5000);
  CHECK_THAT(TimingText({"app", devices}, 400),
             test::Mentions("load was 25.0%") &&
                 test::Mentions("slow waited 5.000 ms for urgent") && test::Mentions("too kind") &&
                 test::Mentions("--set device.compute=false") &&
                 test::Mentions("estimated cycles") && test::Mentions("this host's"));
}

TEST_CASE("a model's name stays text in the timing report") {
  const std::array devices{TwoModels("</script><img>\x1b[2J\xff")};
  CHECK_THAT(TimingText({"app", devices}, 400), test::Mentions("\\x1b[2J\\xff"));
  CHECK_THAT(TimingHtml({"<img>", devices}), !test::Mentions("<img>"));
  CHECK(nlohmann::json::accept(TimingJson({"app", devices})));
}

TEST_CASE("the timing log tells different models of one name apart, and has a limit on models") {
  TimingLog log;
  for (int i = 0; i < 200; ++i) RunAlone(log, {"model", i % 100U}, 1ms * i, 1ms);
  const DeviceTiming device = log.Sum();
  REQUIRE(device.models.size() == TimingLog::kMaxModels + 1);
  CHECK(device.models[1].name == "model (2)");
  CHECK(device.models[1].requests == 2);
  CHECK(device.models.back().name == "other models");
  CHECK(device.CountRequests() == 200);
}

TEST_CASE("of a long run the timing log keeps all sums, and the turns around the worst request") {
  constexpr int kRequests = 20'000;
  constexpr int kWorst = 7000;
  TimingLog log;
  for (int i = 0; i < kRequests; ++i) {
    RunAlone(log, {"model"}, 40ms * i, i == kWorst ? 30ms : 1us * (i + 1));
  }
  const DeviceTiming device = log.Sum();
  const ModelTiming& model = device.models.at(0);
  CHECK(model.latency->max == 30ms);
  CHECK((model.latency->median >= 10'001us && model.latency->median <= 10'041us));
  CHECK((model.latency->p99 >= 19'801us && model.latency->p99 <= 19'880us));
  CHECK(std::abs(*model.rate_hz - 25) < 0.01);
  CHECK(model.busy_by_period.size() <= TimingLog::kMaxPeriods);
  CHECK(std::reduce(model.busy_by_period.begin(), model.busy_by_period.end()) == device.busy);
  REQUIRE(device.turns.size() == TimingLog::kMaxTurns);
  CHECK(device.turns[(TimingLog::kMaxTurns / 2) - 1].queued == 40ms * kWorst);
}

}  // namespace
}  // namespace trinity::profile
