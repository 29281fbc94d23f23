#include <unistd.h>

#include <chrono>
#include <map>
#include <thread>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "ioctl/device_node.h"

namespace trinity::cli {
namespace {

constexpr std::chrono::seconds kWatchPeriod{1};
constexpr int kOneLine = -1;
constexpr size_t kEndedRequestsShown = 5;

std::string_view Word(std::initializer_list<std::string_view> words, uint32_t index) {
  return index < words.size() ? std::data(words)[index] : "unknown";
}

Json DescribeApp(const trinity_ioctl_stat_app& app) {
  return {{"pid", +app.app_id},
          {"name", FieldText(app.name)},
          {"status", Word({"unknown", "error", "pending", "started", "terminated"}, app.status)},
          {"requests", +app.num_total_reqs},
          {"active_requests", +app.num_active_reqs},
          {"allocated_bytes", +app.total_alloc_mem},
          {"freed_bytes", +app.total_freed_mem}};
}

Json DescribeRequest(const trinity_emul_req& request) {
  const trinity_ioctl_stat_req stat = request.stat;
  return {{"req_id", +stat.req_id},
          {"pid", +request.app_id},
          {"model_id", +stat.model_id},
          {"priority", Word({"low", "mid", "high"}, stat.priority)},
          {"status", Word({"unknown", "error", "pending", "running", "finished"}, stat.status)},
          {"queued_ms", +stat.sched_time},
          {"run_ms", +stat.infer_time}};
}

Json Fraction(uint64_t part, double whole) {
  return whole > 0 ? Json(static_cast<double>(part) / whole) : Json();
}

// The shares are of the time since `earlier`, which is all zeros at first and is then kept up.
// A service that has not been restarted since an upgrade may not know the command.
Json DescribeUsage(const DeviceNode& node, bool counts_macs, trinity_emul_usage& earlier) {
  Json usage{{"total_requests", nullptr}, {"busy", nullptr}, {"utilisation", nullptr}};
  const Result<trinity_emul_usage> now = node.Query(ioctls::kEmulUsage);
  if (!now) return usage;
  if (now->elapsed_ns < earlier.elapsed_ns) earlier = {};  // it has been restarted
  usage["total_requests"] = +now->num_reqs;
  usage["busy"] = Fraction(now->busy_ns - earlier.busy_ns,
                           static_cast<double>(now->elapsed_ns - earlier.elapsed_ns));
  if (counts_macs) {
    usage["utilisation"] =
        Fraction(now->macs - earlier.macs, static_cast<double>(now->cycles - earlier.cycles) *
                                               static_cast<double>(now->peak_macs_per_cycle));
  }
  earlier = *now;
  return usage;
}

Result<Json> DescribeDevice(uint32_t index, trinity_emul_usage& earlier) {
  const DeviceNode node = TRY(DeviceNode::Open(index));
  const trinity_emul_identity identity = TRY(node.Identify());
  const auto status = TRY(node.Query(ioctls::kEmulStatus));
  const auto activity = TRY(node.Query(ioctls::kEmulActivity));
  const uint32_t tops = TRY(node.Query(ioctls::kGetTops));

  Json apps = Json::array();
  for (const auto& app : std::span(activity.apps).first(activity.num_apps)) {
    apps.push_back(DescribeApp(app));
  }
  Json requests = Json::array();
  for (const auto& request : std::span(activity.reqs).first(activity.num_reqs)) {
    requests.push_back(DescribeRequest(request));
  }
  const char* state = status.suspended != 0         ? "suspended"
                      : status.firmware_loaded == 0 ? "unloaded"
                                                    : "ready";
  Json device{{"node", NodePath(index)},
              {"served_by", identity.transport == TRINITY_EMUL_CUSE ? "trinity-cuse" : "triv2 run"},
              {"release", FieldText(identity.release)},
              {"backend", FieldText(identity.backend)},
              {"tops", tops},
              {"state", state},
              {"memory_used_bytes", +status.memory_used},
              {"memory_limit_bytes", +status.memory_limit},
              {"buffers", +status.num_buffers},
              {"models", +status.num_models},
              {"active_requests", +status.num_active_reqs},
              {"applications", apps},
              {"requests", requests}};
  device.update(DescribeUsage(node, FieldText(identity.backend) == "sim", earlier));
  return device;
}

Result<Json> DescribeDevices(std::map<uint32_t, trinity_emul_usage>& earlier) {
  std::vector<uint32_t> indices = ListNodes();
  if (indices.empty()) indices = {0};  // opening it explains what is missing
  Json devices = Json::array();
  for (const uint32_t index : indices) {
    devices.push_back(TRY(DescribeDevice(index, earlier[index])));
  }
  return devices;
}

std::string Text(const Json& value) {
  return value.is_string() ? Printable(value.get<std::string>()) : value.dump();
}

std::string Size(const Json& bytes) { return FormatBytes(bytes.get<uint64_t>()); }

void PrintUsage(const Json& device) {
  if (device["busy"].is_null()) return;
  fmt::print("  requests: {}   busy: {:.1f}% of the time", Text(device["total_requests"]),
             100 * device["busy"].get<double>());
  if (!device["utilisation"].is_null()) {
    fmt::print("   MAC utilisation: {:.1f}%", 100 * device["utilisation"].get<double>());
  }
  fmt::print("\n");
}

void PrintApps(const Json& apps) {
  constexpr std::string_view kRow = "  {:>7}  {:<15}  {:<10}  {:>8}  {:>6}  {:>10}  {:>10}\n";
  if (apps.empty()) return fmt::print("  no applications\n");
  fmt::print(kRow, "PID", "APPLICATION", "STATUS", "REQUESTS", "ACTIVE", "ALLOCATED", "FREED");
  for (const Json& app : apps) {
    fmt::print(kRow, Text(app["pid"]), Text(app["name"]), Text(app["status"]),
               Text(app["requests"]), Text(app["active_requests"]), Size(app["allocated_bytes"]),
               Size(app["freed_bytes"]));
  }
}

// The active ones come first.
void PrintRequests(const Json& requests, size_t most) {
  constexpr std::string_view kRow = "  {:>7}  {:>7}  {:>10}  {:<8}  {:<8}  {:>9}  {:>9}\n";
  if (requests.empty()) return;
  fmt::print("\n");
  fmt::print(kRow, "REQUEST", "PID", "MODEL", "PRIORITY", "STATUS", "QUEUED MS", "RUN MS");
  for (size_t i = 0; i < std::min(requests.size(), most); ++i) {
    const Json& request = requests[i];
    fmt::print(kRow, Text(request["req_id"]), Text(request["pid"]),
               fmt::format("{:#x}", request["model_id"].get<uint64_t>()), Text(request["priority"]),
               Text(request["status"]), Text(request["queued_ms"]), Text(request["run_ms"]));
  }
}

void PrintTables(const Json& devices) {
  for (const Json& device : devices) {
    if (&device != &devices.front()) fmt::print("\n");
    fmt::print("{}: {}, {} TOPS, {} back end, served by {} {}\n", Text(device["node"]),
               Text(device["state"]), Text(device["tops"]), Text(device["backend"]),
               Text(device["served_by"]), Text(device["release"]));
    fmt::print("  memory: {} of {}   buffers: {}   models: {}   active requests: {}\n",
               Size(device["memory_used_bytes"]), Size(device["memory_limit_bytes"]),
               Text(device["buffers"]), Text(device["models"]), Text(device["active_requests"]));
    PrintUsage(device);
    fmt::print("\n");
    PrintApps(device["applications"]);
    PrintRequests(device["requests"],
                  device["active_requests"].get<size_t>() + kEndedRequestsShown);
  }
}

class StatusCommand : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return {{"--watch", &watch_, "Refresh every second, until interrupted"},
            {"--json", &json_, "Print JSON; with --watch, one line each time"}};
  }

  Result<int> Run() override {
    std::map<uint32_t, trinity_emul_usage> earlier;
    for (;; std::this_thread::sleep_for(kWatchPeriod)) {
      const Json devices = TRY(DescribeDevices(earlier));
      if (json_) {
        fmt::print("{}", JsonText({{"version", kJsonVersion}, {"devices", devices}},
                                  watch_ ? kOneLine : 2));
      } else {
        if (watch_) fmt::print("{}", isatty(STDOUT_FILENO) != 0 ? "\x1b[H\x1b[2J" : "\n");
        PrintTables(devices);
      }
      if (!watch_ || fflush(stdout) != 0) return 0;
    }
  }

 private:
  bool watch_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeStatus() { return std::make_unique<StatusCommand>(); }

}  // namespace trinity::cli
