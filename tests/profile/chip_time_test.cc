// `triv2 run --timing` on the camera example, and `triv2 profile` on several models. No result here
// depends on how fast this machine is.
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/text.h"
#include "model/tvn.h"
#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

class CameraExample {
 public:
  CameraExample() {
    REQUIRE(Triv2({"compile", SourcePath("examples/shapes/model.tflite"), "-o", dir / "m.tvn"})
                .status == 0);
    const Bytes file = FileBytes(dir / "m.tvn");
    model::Tvn tvn = Must(model::ParseTvn(file));
    for (const std::string name : {"tracker", "classifier"}) {
      SetField(tvn.meta.name, name);
      dir.Write(name + ".tvn", std::string(AsText(model::EncodeTvn(tvn))));
    }
  }

  Outcome Run(std::vector<std::string> flags, const std::string& frames = "3") const {
    flags.insert(flags.begin(), "run");
    flags.insert(flags.end(), {"--", BuildPath("tests/example_camera"), dir / "tracker.tvn",
                               dir / "classifier.tvn", frames});
    return Triv2(flags);
  }

  nlohmann::json Read(const std::string& name) const {
    return nlohmann::json::parse(AsText(FileBytes(dir / name)));
  }

  const TempDir dir;
  const std::string slow_chip = "--set=device.machine=" + SourcePath("examples/camera/slow.ini");
};

TEST_CASE("the camera example fits its frames on the default chip, and cannot on the slow one") {
  const CameraExample example;
  const Outcome fast = example.Run({"--timing", "--max-latency", "1"});
  CHECK(fast.status == 0);
  CHECK_THAT(fast.err,
             Mentions("the chip's load") && Mentions("tracker") && Mentions("classifier"));

  const Outcome slow =
      example.Run({example.slow_chip, "--timing-report", example.dir / "r.json"}, "6");
  REQUIRE(slow.status == 0);
  const nlohmann::json models = example.Read("r.json")["devices"][0]["models"];
  REQUIRE(models.size() == 2);
  const auto median = [&](size_t i) { return models[i]["latency_us"]["median"].get<double>(); };
  CHECK(median(0) + median(1) > 1e6 / 30);
}

TEST_CASE("a missed bound on the chip's time gives status 3, as does one with nothing to judge") {
  const CameraExample example;
  const auto [flag, complaint] = GENERATE(table<std::string, std::string>({
      {"--max-latency=tracker=0.001", "a request of tracker took"},
      {"--max-latency=traker=100", "no request of \"traker\" finished"},
      {"--max-load=1e-9", "the load of device 0 was"},
  }));
  const Outcome outcome = example.Run({flag}, "1");
  CHECK(outcome.status == 3);
  CHECK_THAT(outcome.err, Mentions(complaint));
}

TEST_CASE("a timeout misses any bound on latency") {
  const CameraExample example;
  const Outcome outcome = example.Run(
      {"--max-latency=5000", "--fault=RUN_INPUT:hang", "--set=device.timeout_scale=0.01"}, "1");
  CHECK(outcome.status == 3);
  CHECK_THAT(outcome.err, Mentions("1 of the requests of tracker timed out"));
}

TEST_CASE("a bad option for the chip's time is refused before the command starts") {
  const auto [flag, complaint] = GENERATE(table<std::string, std::string>({
      {"--max-latency=33ms", "takes milliseconds"},
      {"--max-latency=nan", "takes milliseconds"},
      {"--max-load=80", "such as 0.8"},
      {"--timing-report=/no/such/folder/r.json", "/no/such/folder"},
  }));
  const Outcome outcome = Triv2({"run", flag, "--", "echo", "started"});
  CHECK(outcome.status == 1);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, Mentions(complaint));
}

TEST_CASE("a command that fails keeps its status, and still gets its timing page") {
  const TempDir dir;
  CHECK(
      Triv2({"run", "--max-load=1", "--timing-report", dir / "r.HTML", "--", "sh", "-c", "exit 7"})
          .status == 7);
  CHECK(AsText(FileBytes(dir / "r.HTML")).starts_with("<!DOCTYPE html>"));
}

TEST_CASE("on the chip's clock a trace draws requests and records at their estimated times") {
  const CameraExample example;
  REQUIRE(example.Run({example.slow_chip, "--timing", "--trace", example.dir / "t.json"}).status ==
          0);
  // At 1 MHz a cycle is a microsecond. A record of a preempted request is drawn in two parts.
  double drawn = 0;
  std::map<std::tuple<int64_t, int64_t, int64_t>, double> cycles_by_record;
  const nlohmann::json trace = example.Read("t.json");
  for (const nlohmann::json& event : trace["traceEvents"]) {
    const nlohmann::json& details = event["args"];
    if (!details.contains("cycles")) continue;
    if (details.contains("start_cycle")) {
      drawn += event["dur"].get<double>();
      cycles_by_record[{details["req_id"], event["tid"], details["start_cycle"]}] =
          details["cycles"];
    } else {
      CHECK(std::llround(event["dur"].get<double>()) == details["cycles"]);
    }
  }
  double estimated = 0;
  for (const auto& [record, cycles] : cycles_by_record) estimated += cycles;
  CHECK(estimated > 0);
  CHECK(std::abs(drawn - estimated) < 1);
}

TEST_CASE("the counters have the chip's busy time on its clock, and only there") {
  const CameraExample example;
  const std::string script = "$0 profile $1 --json && $0 counters status chip_busy --json >$2";
  const auto run = [&](const std::string& clock) {
    return Triv2({"run", "--set=device.clock=" + clock, "--", "sh", "-c", script,
                  BuildPath("bin/triv2"), example.dir / "tracker.tvn", example.dir / "c.json"});
  };
  CHECK(run("host").status == 1);
  const Outcome outcome = run("device");
  REQUIRE(outcome.status == 0);
  // At 1000 MHz a cycle is a nanosecond.
  CHECK(example.Read("c.json")["counters"][0]["value"] ==
        nlohmann::json::parse(outcome.out)["profiles"][0]["total_cycles"]);
}

TEST_CASE("infer gives no results from a device that computes none") {
  const TempDir dir;
  const Outcome outcome = Triv2({"infer", SourcePath("examples/shapes/model.tflite"),
                                 SourcePath("examples/shapes/samples/star.png"), "--output-dir",
                                 dir.path(), "--set=device.compute=false"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions("device.compute is false"));
}

TEST_CASE("profile says what rate several models can hold together") {
  const CameraExample example;
  const std::string first = example.dir / "tracker.tvn";
  const std::string second = SourcePath("examples/shapes/model.tflite");
  const Outcome outcome = Triv2({"profile", first, second, "--json", "--set=device.count=2",
                                 "--set=device.tops=8,2", "-d0", "-d1"});
  REQUIRE(outcome.status == 0);
  const nlohmann::json report = nlohmann::json::parse(outcome.out);
  for (const size_t device : {0, 1}) {
    const nlohmann::json& together = report["together"][device];
    const auto cycles = report["profiles"][device]["total_cycles"].get<double>();
    CHECK(together["device"] == device);
    CHECK(together["models"][1]["name"] == second);
    CHECK(std::abs(together["rate_hz"].get<double>() - (1e9 / (2 * cycles))) < 0.001);
  }
  CHECK_THAT(Triv2({"profile", first, second}).out, Mentions("together"));
  CHECK_THAT(Triv2({"profile", first, second, SourcePath("examples/shapes/samples/star.png")}).err,
             Mentions("no inputs"));
}

}  // namespace
}  // namespace trinity::test
