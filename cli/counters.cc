#include <thread>

#include "cli/commands.h"
#include "cli/device_numbers.h"
#include "cli/json_output.h"
#include "profile/counters/client.h"
#include "profile/report/text_table.h"

namespace trinity::cli {
namespace {

using Info = trinity_emul_counter_info;
using profile::SampleBatch;
using profile::SampleReader;

constexpr uint32_t kDefaultPeriodUs = 1'000'000;
// Even at the shortest period, the ring holds eight times this.
constexpr std::chrono::milliseconds kPollInterval{50};

struct Target {
  DeviceNode node;
  std::vector<Info> directory;
  std::vector<uint32_t> named;  // the global ids of this device that the command line names

  bool IsNamed(const Info& counter) const {
    return std::ranges::count(named, +counter.status.global_id) != 0;
  }
  std::string NameOf(uint32_t global_id) const {
    const auto id_of = [](const Info& counter) { return counter.status.global_id; };
    return std::string(FieldText(std::ranges::find(directory, global_id, id_of)->name));
  }
};

Result<std::vector<Target>> OpenTargets(std::vector<uint32_t> devices,
                                        const std::vector<std::string>& names) {
  if (devices.empty()) devices = ListNodes();
  if (devices.empty()) devices = {0};  // whose error names the way forward
  std::vector<Target> targets;
  std::vector<Info> everything;
  for (const uint32_t device : devices) {
    Target& target = targets.emplace_back(Target{TRY(DeviceNode::Open(device))});
    TRY(target.node.Identify());
    target.directory = TRY(profile::ListCounters(target.node));
    everything.insert(everything.end(), target.directory.begin(), target.directory.end());
  }
  // A name means that counter of every device, and an id that of one.
  for (const uint32_t id : TRY(profile::ResolveCounters(everything, names))) {
    for (Target& target : targets) {
      const auto has_id = [&](const Info& counter) { return counter.status.global_id == id; };
      if (std::ranges::any_of(target.directory, has_id)) target.named.push_back(id);
    }
  }
  if (!names.empty()) std::erase_if(targets, [](const Target& each) { return each.named.empty(); });
  return targets;
}

Json ToJson(uint32_t device, const Info& counter) {
  const trinity_emul_counter_status& status = counter.status;
  return {{"device", device},
          {"name", FieldText(counter.name)},
          {"category", FieldText(counter.category)},
          {"unit", FieldText(counter.unit)},
          {"description", FieldText(counter.description)},
          {"kind", counter.gauge != 0 ? "gauge" : "total"},
          {"backend", FieldText(status.backend)},
          {"local_id", +status.local_id},
          {"global_id", +status.global_id},
          {"enabled", status.enabled != 0},
          {"period_us", +status.period_us},
          {"value", +status.value}};
}

// Prints these members of each counter. Numbers are aligned to the right.
void PrintTable(const Json& counters, const std::vector<std::string>& columns) {
  if (counters.empty()) return fmt::print("No such counter is selected.\n");
  std::string alignment;
  for (const std::string& column : columns) {
    alignment += counters[0][column].is_number() ? '>' : '<';
  }
  profile::TextTable table(alignment);
  table.Add(columns);
  for (const Json& counter : counters) {
    std::vector<std::string> cells;
    for (const std::string& column : columns) {
      const Json& value = counter[column];
      cells.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    }
    table.Add(std::move(cells));
  }
  fmt::print("{}", table.Text());
}

// Prints one device's samples as they come: as columns, or as one JSON object to a line.
class Watcher {
 public:
  Watcher(const Target& target, SampleReader::From from, bool json)
      : target_(&target), reader_(from), json_(json) {}

  // Prints the samples that are there, up to `limit` in all. `heading` is the last one printed.
  Status Drain(uint64_t limit, std::string& heading) {
    for (bool more = true; more && printed_ < limit;) {
      const SampleBatch batch = TRY(reader_.Read(target_->node));
      if (batch.global_ids.empty()) {
        return Fail(ENOENT, "device {} samples nothing; `triv2 counters select` starts it",
                    target_->node.index());
      }
      for (size_t i = 0; i < batch.samples.size() && printed_ < limit; ++i, ++printed_) {
        json_ ? PrintLine(batch, i) : PrintColumns(batch, i, heading);
      }
      // Going on until none is left might never end, since new ones keep falling due.
      more = (batch.samples.size() + 1) * batch.global_ids.size() > TRINITY_EMUL_SAMPLE_VALUES_MAX;
    }
    return {};
  }

  uint64_t printed() const { return printed_; }

 private:
  void PrintLine(const SampleBatch& batch, size_t index) const {
    Json line{{"version", kJsonVersion},
              {"device", target_->node.index()},
              {"time_us", (batch.first + index) * batch.period_us},
              {"dropped", index == 0 ? batch.dropped : 0}};
    for (size_t i = 0; i < batch.global_ids.size(); ++i) {
      line["values"][target_->NameOf(batch.global_ids[i])] = batch.samples[index][i];
    }
    fmt::print("{}\n", line.dump());
  }

  void PrintColumns(const SampleBatch& batch, size_t index, std::string& last_heading) const {
    const uint32_t device = target_->node.index();
    const auto time_us = static_cast<double>((batch.first + index) * batch.period_us);
    std::string heading = fmt::format("device {:>12}", "time_ms");
    std::string line = fmt::format("{:>6} {:>12.3f}", device, time_us / 1000);
    for (size_t i = 0; i < batch.global_ids.size(); ++i) {
      const std::string name = fmt::format(" {:>13}", target_->NameOf(batch.global_ids[i]));
      heading += name;
      line += fmt::format(" {:>{}}", batch.samples[index][i], name.size() - 1);
    }
    if (heading != std::exchange(last_heading, heading)) fmt::print("{}\n", heading);
    if (index == 0 && batch.dropped > 0) {
      fmt::print("{:>6} dropped {} samples\n", device, batch.dropped);
    }
    fmt::print("{}\n", line);
  }

  const Target* target_;
  SampleReader reader_;
  bool json_;
  uint64_t printed_ = 0;
};

class Counters : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return {
        {"ACTION", &action_, "What to do", "", true, {"list", "select", "status", "watch"}},
        {"NAME", &names_,
         "Counters, categories, back ends, global ids or 'all'; select also "
         "takes 'none'"},
        {"--period-us", &period_us_, "select, watch: the time between samples (default 1 s)", "N"},
        {"--backend", &backend_, "list, status: only this back end's counters", "NAME"},
        {"--count", &count_, "watch: stop after this many samples of each device", "N"},
        {"--history", &history_, "watch: print the samples that the device holds, and stop"},
        {"--json", &json_, "Print JSON; for watch, one object to a line"},
        {"-d,--device", &devices_, "Only this device (default: all); repeatable", "N"}};
  }

  Result<int> Run() override {
    if (action_ == "select" && names_.empty() && period_us_ != 0U) {
      return Fail(EINVAL, "name the counters to select, or 'all' or 'none'");
    }
    if (history_ && (!names_.empty() || period_us_)) {
      return Fail(EINVAL, "--history shows the selection in force, so it takes no NAME or period");
    }
    if (action_ == "select" && names_ == std::vector<std::string>{"none"}) names_.clear();
    std::vector<Target> targets = TRY(OpenTargets(TRY(ParseDeviceNumbers(devices_)), names_));
    if (action_ == "watch") {
      TRY(Watch(targets));
      return 0;
    }
    if (action_ == "select") {
      for (Target& target : targets) TRY(Select(target));
    }
    TRY(Show(targets));
    return 0;
  }

 private:
  Status Select(Target& target) const {
    TRY(profile::SelectCounters(target.node, target.named, period_us_.value_or(kDefaultPeriodUs)));
    target.directory = TRY(profile::ListCounters(target.node));
    return {};
  }

  Status Show(const std::vector<Target>& targets) const {
    Json counters = Json::array();
    bool backend_known = backend_.empty();
    for (const Target& target : targets) {
      for (const Info& counter : target.directory) {
        if (!backend_.empty() && FieldText(counter.status.backend) != backend_) continue;
        backend_known = true;
        const bool by_default = action_ == "list" || counter.status.enabled != 0;
        if (names_.empty() ? by_default : target.IsNamed(counter)) {
          counters.push_back(ToJson(target.node.index(), counter));
        }
      }
    }
    if (!backend_known) {
      return Fail(ENOENT, "no back end '{}'; see `triv2 counters list`", backend_);
    }
    if (json_) {
      PrintJson({{"version", kJsonVersion}, {"counters", counters}});
    } else if (action_ == "list") {
      PrintTable(counters, {"device", "global_id", "backend", "category", "name", "value", "unit",
                            "description"});
    } else {
      PrintTable(counters, {"device", "name", "backend", "local_id", "global_id", "enabled",
                            "period_us", "value"});
    }
    return {};
  }

  // Without names it keeps the counters that are selected, or else takes all.
  Result<SampleReader::From> PrepareToWatch(Target& target) const {
    if (history_) return SampleReader::From::kOldest;
    if (target.named.empty()) {
      target.named = TRY(SampleReader(SampleReader::From::kNow).Read(target.node)).global_ids;
      if (!target.named.empty() && !period_us_) return SampleReader::From::kNow;
    }
    if (target.named.empty()) {
      target.named =
          TRY(profile::ResolveCounters(target.directory, std::array{std::string("all")}));
    }
    TRY(Select(target));
    return SampleReader::From::kOldest;
  }

  Status Watch(std::vector<Target>& targets) const {
    const uint64_t limit = count_.value_or(UINT64_MAX);
    std::vector<Watcher> watchers;
    watchers.reserve(targets.size());
    for (Target& target : targets) {
      watchers.emplace_back(target, TRY(PrepareToWatch(target)), json_);
    }
    const auto finished = [&](const Watcher& watcher) { return watcher.printed() == limit; };
    for (std::string heading;; std::this_thread::sleep_for(kPollInterval)) {
      for (Watcher& watcher : watchers) TRY(watcher.Drain(limit, heading));
      if (fflush(stdout) != 0) return FailErrno("cannot write to standard output");
      if (history_ || std::ranges::all_of(watchers, finished)) return {};
    }
  }

  std::string action_;
  std::vector<std::string> names_;
  std::optional<uint32_t> period_us_;
  std::string backend_;
  std::optional<uint64_t> count_;
  bool history_ = false;
  bool json_ = false;
  std::vector<std::string> devices_;
};

}  // namespace

std::unique_ptr<Command> MakeCounters() { return std::make_unique<Counters>(); }

}  // namespace trinity::cli
