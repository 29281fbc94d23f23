// What needs a launcher of its own: `triv2 run --trace`, and the user's machine description.
#include <nlohmann/json.hpp>

#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using nlohmann::json;

const std::string kModel = SourcePath("examples/shapes/model.tflite");

// A slice, with its times in nanoseconds as Perfetto reads them.
struct Slice {
  std::string name;
  std::string track;  // empty for a loose slice
  int64_t pid;
  int64_t tid;
  int64_t start;
  int64_t end;
  json args;

  bool Spans(const Slice& other) const { return start <= other.start && other.end <= end; }
};

std::vector<Slice> ReadSlices(const std::string& path) {
  const json trace = json::parse(AsText(FileBytes(path)));
  const auto ns = [](double microseconds) { return static_cast<int64_t>(microseconds * 1000); };
  std::map<int64_t, std::string> tracks;
  std::vector<Slice> slices;
  for (const json& event : trace["traceEvents"]) {
    if (event["name"] == "thread_name") tracks[event["tid"]] = event["args"]["name"];
    if (event["ph"] == "e") slices.back().end = ns(event["ts"]);
    if (event["ph"] != "X" && event["ph"] != "b") continue;
    slices.push_back({event["name"], event["ph"] == "X" ? tracks.at(event["tid"]) : "",
                      event["pid"], event["tid"], ns(event["ts"]),
                      ns(event["ts"]) + ns(event.value("dur", 0.0)), event["args"]});
  }
  return slices;
}

const Slice& One(const std::vector<Slice>& slices,
                 const std::function<bool(const Slice&)>& matches) {
  REQUIRE(std::ranges::count_if(slices, matches) == 1);
  return *std::ranges::find_if(slices, matches);
}

// Perfetto drops these.
size_t CountPartialOverlaps(const std::vector<Slice>& slices) {
  size_t count = 0;
  for (const Slice& a : slices) {
    count += std::ranges::count_if(slices, [&](const Slice& b) {
      const bool same_track = a.tid == b.tid && !a.track.empty() && !b.track.empty();
      return same_track && a.start < b.start && b.start < a.end && a.end < b.end;
    });
  }
  return count;
}

TEST_CASE("a trace puts events, ioctls, queues and records of two devices on one timeline") {
  const TempDir dir;
  REQUIRE(Triv2({"compile", kModel, "-o", dir / "m.tvn"}).status == 0);
  const Outcome outcome =
      Triv2({"run", "--set", "device.count=2", "--set", "profile.write_files=false", "--trace",
             dir / "t.json", "--", BuildPath("tests/traced_app"), dir / "m.tvn"});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  const std::vector<Slice> slices = ReadSlices(dir / "t.json");
  CHECK(CountPartialOverlaps(slices) == 0);
  CHECK(One(slices, [](const Slice& s) { return s.name == "first"; }).track.empty());

  for (const int device : {0, 1}) {
    const auto on_device = [&](const std::string& name) {
      return One(slices,
                 [&](const Slice& s) { return s.name == name && s.args["device"] == device; });
    };
    const Slice event = on_device("\"network\"");
    const Slice call = on_device("RUN_INPUT");
    const std::string arguments = call.args["arguments"];
    const std::string request = "request " + arguments.substr(7, arguments.find(' ') - 7);
    const Slice run = One(slices, [&](const Slice& s) { return s.name == request; });
    const Slice queued =
        One(slices, [&](const Slice& s) { return s.name == "queued" && s.pid == run.pid; });
    const Slice last =
        One(slices, [&](const Slice& s) { return s.name == "SOFTMAX_I8" && s.pid == run.pid; });
    CHECK(event.tid == call.tid);
    CHECK(event.Spans(call));
    CHECK(call.Spans(queued));
    CHECK(queued.end == run.start);
    CHECK(call.Spans(run));
    CHECK(run.Spans(last));
    CHECK(last.track == "dsp");
    CHECK(event.args["cycles"] == run.args["cycles"]);
  }
}

TEST_CASE("a trace without records keeps the requests and their cycles") {
  const TempDir dir;
  REQUIRE(Triv2({"run", "--trace", dir / "t.json", "--trace-no-records", "--",
                 BuildPath("bin/triv2"), "profile", kModel})
              .status == 0);
  const std::vector<Slice> slices = ReadSlices(dir / "t.json");
  CHECK(One(slices, [](const Slice& s) { return s.name == "request 1"; }).args["cycles"] > 0);
  CHECK(std::ranges::none_of(slices, [](const Slice& s) { return s.args.contains("layer"); }));
  CHECK_THAT(Triv2({"run", "--trace-no-records", "--", "true"}).err, Mentions("needs --trace"));
}

TEST_CASE(
    "a trace is whole when its command fails, and one that cannot be made stops the command") {
  const TempDir dir;
  CHECK(Triv2({"run", "--trace", dir / "t.json", "--", "sh", "-c", "exit 7"}).status == 7);
  CHECK(ReadSlices(dir / "t.json").empty());
  const Outcome unwritable = Triv2({"run", "--trace", dir / "no/t.json", "--", "echo", "ran"});
  CHECK(unwritable.out.empty());
  CHECK_THAT(unwritable.err, Mentions("cannot write the trace"));
  CHECK_THAT(
      Triv2({"run", "--", BuildPath("bin/triv2"), "run", "--trace", dir / "t.json", "--", "true"})
          .err,
      Mentions("give --trace to the outer"));
}

TEST_CASE(
    "a machine description changes the estimate, which a saved profile can be compared with") {
  const TempDir dir;
  const std::string slow =
      dir.Write("slow.ini", "[machine]\nname = slow\ndram_bytes_per_cycle = 1\n");
  const std::string picture = SourcePath("examples/shapes/samples/star.png");
  REQUIRE(Triv2({"profile", kModel, picture, "--save", dir / "a.rec"}).status == 0);
  REQUIRE(Triv2({"profile", kModel, "--set", "device.machine=" + slow, "--save", dir / "b.rec"})
              .status == 0);
  const json change =
      json::parse(Triv2({"profile", "--compare", dir / "a.rec", dir / "b.rec", "--json"}).out);
  CHECK(change["after"]["machine"]["name"] == "slow");
  CHECK(change["after"]["total_cycles"] > change["before"]["total_cycles"]);

  CHECK_THAT(Triv2({"profile", kModel, "--set", "device.machine=" + dir / "none.ini"}).err,
             Mentions("none.ini"));
}

TEST_CASE("profiling on a device that is not there says how to get one") {
  CHECK_THAT(Triv2({"profile", kModel, "-d", "1"}).err, Mentions("--set device.count=2"));
}

}  // namespace
}  // namespace trinity::test
