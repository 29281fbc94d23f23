// Reports, counters and events on two devices at once, through both transports.
#include <npu_events.h>

#include <future>
#include <nlohmann/json.hpp>

#include "profile/counters/client.h"
#include "tests/host/npu.h"
#include "tests/support/raw_client.h"
#include "tests/support/transports.h"

#define ON_TWO_DEVICES() ON_EMULATOR("device.count=2", "device.tops=8,2")

namespace trinity::test {
namespace {

using nlohmann::json;
using Figures = std::map<std::string, int64_t>;

std::string Print(const std::vector<std::string>& arguments) {
  const Outcome outcome = Triv2(arguments);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

Figures Counters(uint32_t device) {
  Figures values;
  for (const auto& counter : Must(profile::ListCounters(Must(DeviceNode::Open(device))))) {
    values[counter.name] = static_cast<int64_t>(counter.status.value);
  }
  return values;
}

int64_t CyclesOf(const RawDevice& device, int32_t req_id) {
  return device.Get(TRINITY_IOCTL_GET_PROFILE_META, trinity_ioctl_profile_meta{req_id})
      .total_cycles;
}

// These three give the same figures, under the counters' names.
Figures FromReport(const json& report) {
  Figures sums;
  for (const json& row : report["rows"]) {
    sums["cycles"] += row["cycles"].get<int64_t>();
    for (const std::string name : {"dram_read", "dram_write", "sram_read", "sram_write"}) {
      sums[name] += row[name + "_bytes"].get<int64_t>();
    }
  }
  for (const auto& [block, cycles] : report["active_cycles"].items()) {
    sums["busy"] += cycles.get<int64_t>();
  }
  return sums;
}

Figures FromRecords(const RawDevice& device, int32_t req_id) {
  const auto meta = device.Get(TRINITY_IOCTL_GET_PROFILE_META, trinity_ioctl_profile_meta{req_id});
  std::vector<triv2_op_profile> records(meta.total_ops);
  device.Get(TRINITY_IOCTL_GET_PROFILE_BUFF,
             trinity_ioctl_profile_buff{req_id, 0, meta.profile_size, records.data()});
  Figures sums{{"cycles", +meta.total_cycles}};
  for (const triv2_op_profile& record : records) {
    sums["busy"] += record.cycles;
    sums["dram_read"] += record.dram_read;
    sums["dram_write"] += record.dram_write;
    sums["sram_read"] += record.sram_read;
    sums["sram_write"] += record.sram_write;
  }
  CHECK(+meta.input_footprint == sums["dram_read"]);
  CHECK(+meta.output_footprint == sums["dram_write"]);
  return sums;
}

Figures FromCounters(const Figures& before, const Figures& after) {
  Figures sums;
  for (const auto& [name, value] : after) {
    const int64_t added = value - before.at(name);
    if (name.ends_with("_active")) sums["busy"] += added;
    if (name == "cycles" || name.find("ram_") == 1) sums[name] = added;
  }
  return sums;
}

void CheckAgreement(const std::string& model) {
  INFO(model);
  const std::array before{Counters(0), Counters(1)};
  const json reports =
      json::parse(Print({"profile", model, "-d", "0", "-d", "1", "--json"}))["profiles"];
  for (const uint32_t device : {0, 1}) {
    const json& report = reports[device];
    const Figures after = Counters(device);
    CHECK(FromReport(report) == FromRecords(RawDevice(device), report["req_id"]));
    CHECK(FromReport(report) == FromCounters(before[device], after));
    CHECK(report["macs"] == after.at("macs") - before[device].at("macs"));
    CHECK(after.at("dsp_active") + after.at("dsp_idle") == after.at("cycles"));
  }
  CHECK(reports[0]["total_cycles"] < reports[1]["total_cycles"]);
}

// Runs `work` for both devices at the same time. It must not assert.
void OnBoth(const std::function<void(uint32_t)>& work) {
  const auto second = std::async(std::launch::async, work, 1);
  work(0);
  second.wait();
}

// The example network, ready to be run from any thread.
struct Network : Npu {
  explicit Network(uint32_t device) : Npu(ShapesTvn(), device) {}
  int Submit() const { return submitNPU_request(dev, request); }

  Bytes input = ShapesInput();
  Bytes output = ShapesOutput();
  output_buffers outputs = Only(Mapped(output));
  int request = Request(Only(Mapped(input)), &outputs);
};

TEST_CASE("the report, the records and the counters agree on the example network") {
  ON_TWO_DEVICES();
  CheckAgreement(SourcePath("examples/shapes/model.tflite"));
}

TEST_CASE("the report, the records and the counters agree on every public model") {
  const auto models = TestDataPath("models");
  // The guests are too slow for these, and the transport plays no part in the figures.
  if (!models || UsesCuse()) return;
  ON_TWO_DEVICES();
  std::istringstream paths(
      Run({"find", *models + "/", "-maxdepth", "2", "-name", "model.tflite"}).out);
  int count = 0;
  for (std::string path; std::getline(paths, path); ++count) CheckAgreement(path);
  CHECK(count >= 12);
}

TEST_CASE("requests on two devices are reported and compared by their ids") {
  ON_TWO_DEVICES();
  std::array networks{Network(0), Network(1)};
  OnBoth([&](uint32_t device) { networks[device].Submit(); });
  const json change =
      json::parse(Print({"profile", "--compare", "--json", std::to_string(networks[0].request),
                         std::to_string(networks[1].request)}));
  CHECK(change["before"]["machine"]["name"] == "TRIV2, 8 TOPS");
  CHECK(change["after"]["device"] == 1);
  CHECK(change["after"]["total_cycles"] == CyclesOf(RawDevice(1), networks[1].request));
  CHECK_THAT(Triv2({"profile", "999"}).err, Mentions("no profile of yours for request 999"));
}

TEST_CASE("status counts every request, and gives the utilisation that the report gives") {
  ON_TWO_DEVICES();
  const Network network(1);
  for (int run = 0; run < 40; ++run) REQUIRE(network.Submit() == 0);
  const json devices = json::parse(Print({"status", "--json"}))["devices"];
  const json report = json::parse(Print({"profile", "--json", std::to_string(network.request)}));
  CHECK(devices[0]["total_requests"] == 0);
  CHECK(devices[0]["busy"] == 0);
  CHECK(devices[0]["utilisation"].is_null());
  CHECK(devices[1]["total_requests"] == 40);
  CHECK(devices[1]["applications"][0]["requests"] == 40);
  CHECK(devices[1]["busy"] > 0);
  CHECK(devices[1]["busy"] < 1);
  CHECK(devices[1]["utilisation"].get<double>() ==
        Approx(report["profiles"][0]["utilisation"].get<double>()));
  CHECK_THAT(Print({"status"}), Mentions("requests: 40   busy: ") && Mentions("MAC utilisation"));
}

TEST_CASE("each device samples its own selection while both run") {
  ON_TWO_DEVICES();
  std::array networks{Network(0), Network(1)};
  Print({"counters", "select", "requests_finished", "cycles", "--period-us", "20000"});
  Print({"counters", "select", "1004", "--period-us", "10000"});
  OnBoth([&](uint32_t device) {
    for (uint32_t run = 0; run < 2 + device; ++run) networks[device].Submit();
  });

  const json active = json::parse(Print({"counters", "status", "--backend", "sim", "--json"}));
  REQUIRE(active["counters"].size() == 1);
  CHECK(active["counters"][0]["name"] == "cycles");
  CHECK(active["counters"][0]["period_us"] == 20000);
  const auto next_sample = [](const std::string& device) {
    return json::parse(
        Print({"counters", "watch", "-d", device, "--count", "1", "--json"}))["values"];
  };
  CHECK(next_sample("0") == json{{"requests_finished", 2},
                                 {"cycles", 2 * CyclesOf(RawDevice(0), networks[0].request)}});
  CHECK(next_sample("1") == json{{"requests_finished", 3}});
  const std::string history =
      Print({"counters", "watch", "--history", "--json", "--count", "1", "-d", "1"});
  CHECK(json::parse(history)["values"]["requests_finished"] == 0);

  const RawDevice second(1);
  CHECK(+second.Get(TRINITY_IOCTL_EMUL_COUNTER_STATUS, trinity_emul_counter_status{"device", 3})
             .global_id == 1004);
  CHECK(+second.Get(TRINITY_IOCTL_EMUL_COUNTER_ACTIVE, trinity_emul_active_counters{"device"})
             .num_counters == 1);
  CHECK_THAT(Print({"counters", "select", "none"}), Mentions("No such counter is selected"));
  CHECK_THAT(Triv2({"counters", "select", "cylces"}).err, Mentions("'cylces' is no counter"));
}

TEST_CASE("counters follow calls, memory, the queue and how each request ends") {
  ON_TWO_DEVICES();
  const RawDevice device(1);
  RawJob job(device, TextBytes("no program"), {4096});
  CHECK(job.Run() == ECANCELED);
  // A marker in the table parks a request until it times out or is stopped.
  job.FillTable();
  job.TableEntry(0) = -1;
  job.input.timeout_ms = 1;
  CHECK(job.RunWithTableAsItIs() == ECANCELED);
  job.input.output_mode = TRINITY_OUTPUT_HW;
  CHECK(job.RunWithTableAsItIs() == 0);
  const Figures during = Counters(1);
  CHECK(during.at("queue_depth") == 1);
  CHECK(during.at("memory_used") == 3 * 4096);
  CHECK(device.Send(TRINITY_IOCTL_STOP_REQUEST, +job.input.req_id) == 0);

  const Figures after = Counters(1);
  CHECK(after.at("ioctls") == during.at("ioctls") + 1 + std::ssize(during));
  CHECK(after.at("queue_depth") == 0);
  for (const std::string outcome : {"failed", "timed_out", "stopped", "finished"}) {
    CHECK(after.at("requests_" + outcome) == (outcome == "finished" ? 0 : 1));
    CHECK(Counters(0).at("requests_" + outcome) == 0);
  }
}

TEST_CASE("a user may read the counters of a shared device, but not select them", "[root]") {
  ON_TWO_DEVICES();
  const RawDevice device = UsedDevice();
  const auto as_guest = [&](unsigned long command, auto argument) {
    return Fork([&] { return setuid(61001) == 0 ? device.Send(command, argument) : -1; }).Wait();
  };
  CHECK(as_guest(TRINITY_IOCTL_EMUL_COUNTER_READ, trinity_emul_counter_samples{}) == 0);
  CHECK(as_guest(TRINITY_IOCTL_EMUL_COUNTER_SELECT, trinity_emul_counter_selection{}) == EPERM);
}

TEST_CASE("each turn of a repeating request is counted") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  RawJob job(device, TextBytes("any"), {4096});
  job.input.output_mode = TRINITY_OUTPUT_HW;
  REQUIRE(job.Run() == 0);
  REQUIRE(Eventually([] { return Counters(0).at("requests_finished") > 2; }));
  CHECK(device.Call(TRINITY_IOCTL_STOP_REQUESTS) == 0);
  const Figures counters = Counters(0);
  CHECK(counters.at("cycles") == counters.at("requests_finished"));
  CHECK(counters.at("requests_stopped") == 1);
  CHECK_FALSE(counters.contains("macs"));
}

struct Profiler {
  explicit Profiler(uint32_t max_events) { REQUIRE(createNPU_profiler(max_events, &handle) == 0); }
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler() { destroyNPU_profiler(handle); }

  uint64_t Begin(const char* tag, npudev_h dev = nullptr) const {
    uint64_t id = 0;
    beginNPU_event(handle, dev, tag, &id);
    return id;
  }
  int End(uint64_t id) const { return endNPU_event(handle, id); }
  npu_event_totals Totals(const char* tag) const {
    npu_event_totals totals{};
    REQUIRE(getNPU_eventTotals(handle, tag, &totals) == 0);
    return totals;
  }

  npu_profiler_h handle = nullptr;
};

TEST_CASE("events from two threads nest, and each is timed by its own device or by the host") {
  ON_TWO_DEVICES();
  std::array networks{Network(0), Network(1)};
  const Profiler profiler(10);
  OnBoth([&](uint32_t device) {
    const uint64_t frame = profiler.Begin("frame");
    const uint64_t network = profiler.Begin(device == 0 ? "big" : "small", networks[device].dev);
    networks[device].Submit();
    profiler.End(network);
    profiler.End(profiler.Begin("idle", networks[device].dev));
    profiler.End(frame);
  });
  const int64_t big = CyclesOf(RawDevice(0), networks[0].request);
  const int64_t small = CyclesOf(RawDevice(1), networks[1].request);
  CHECK(std::cmp_equal(profiler.Totals("big").cycles, big));
  CHECK(std::cmp_equal(profiler.Totals(nullptr).cycles, big + small));
  CHECK(profiler.Totals("idle").cycles == 0);
  CHECK(profiler.Totals("frame").host_ns > 0);
  CHECK(profiler.Totals(nullptr).host_ns == profiler.Totals("frame").host_ns);
  CHECK(profiler.Totals(nullptr).num_events == 6);

  const CapturedLog log;
  CHECK(writeNPU_eventLog(profiler.handle, stderr) == 0);
  CHECK_THAT(log.Text(), Mentions(fmt::format("device 1 {:>11} cycles    small\n", small)));
}

TEST_CASE("a handle's cycle counter can be stopped and reset, even during an event") {
  ON_TWO_DEVICES();
  const Network network(1);
  const Npu bystander(ShapesTvn(), 1);
  const Profiler profiler(1);
  network.Submit();
  network.Submit();
  const uint64_t event = profiler.Begin("spans a reset", network.dev);
  CHECK(resetNPU_cycleCounter(network.dev) == 0);
  network.Submit();
  CHECK(enableNPU_cycleCounter(network.dev, false) == 0);
  network.Submit();
  profiler.End(event);
  uint64_t all_four = 0;
  CHECK(getNPU_cycleCounter(bystander.dev, &all_four) == 0);
  CHECK(std::cmp_equal(all_four, 4 * CyclesOf(RawDevice(1), network.request)));
  CHECK(profiler.Totals(nullptr).cycles == all_four / 4);
}

TEST_CASE("a full profiler keeps what it has, and counts what it lost") {
  const Profiler profiler(1);
  const uint64_t kept = profiler.Begin("kept");
  uint64_t lost = 1;
  CHECK_REFUSED(beginNPU_event(profiler.handle, nullptr, "lost", &lost), ENOSPC, "holds 1 events");
  CHECK(beginNPU_event(profiler.handle, nullptr, "lost", &lost) == -ENOSPC);
  CHECK(profiler.End(lost) == 0);
  CHECK(profiler.End(kept) == 0);
  CHECK_REFUSED(profiler.End(kept), ENOENT, "has ended");
  uint64_t num_lost = 0;
  npu_event event{};
  CHECK(getNPU_eventCount(profiler.handle, nullptr, &num_lost) == 0);
  CHECK(getNPU_event(profiler.handle, 0, &event) == 0);
  CHECK(num_lost == 2);
  CHECK(std::string(event.tag) == "kept");

  CHECK(clearNPU_events(profiler.handle) == 0);
  CHECK(profiler.Begin("anew") > kept);
  CHECK_REFUSED(profiler.End(kept), ENOENT, "was cleared");
}

}  // namespace
}  // namespace trinity::test
