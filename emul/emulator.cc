#include "emul/emulator.h"

#include "emul/device/checks/checker.h"
#include "emul/device/triv2_device.h"
#include "emul/runner/recording_folders.h"
#include "emul/runner/worker_runner.h"
#include "emul/sim/timing/timing.h"

namespace trinity::emul {
namespace {

ProfileFolder::Audience ProfileAudience(const Settings& settings,
                                        trinity_emul_transport transport) {
  using enum ProfileFolder::Audience;
  if (transport == TRINITY_EMUL_CUSE) return kAllUsers;
  const bool needs_names = TraitsOf(settings.backend).writes_profile_file;
  return transport == TRINITY_EMUL_IN_PROCESS && !needs_names ? kThisProcess : kThisUser;
}

// A survey runs no program, so its worker gets the strictest confinement and no folders.
Settings ForSurveys(Settings settings) {
  settings.backend = BackendKind::kSim;
  settings.record_dir = settings.replay_dir = "";
  return settings;
}

}  // namespace

struct Emulator::Parts {
  Parts(EventLoop& loop, const Settings& settings, trinity_emul_transport transport)
      : close_watcher(loop),
        publisher(loop, {settings.prefix_profile, ProfileAudience(settings, transport)}),
        common{loop, close_watcher, settings, transport} {}

  CloseWatcher close_watcher;
  Publisher publisher;
  Common common;
  const Settings survey_settings = ForSurveys(common.settings);
  std::vector<std::unique_ptr<Runner>> runners;
  std::optional<Checker> checker;
  std::vector<std::unique_ptr<Triv2Device>> devices;
};

Result<std::unique_ptr<Emulator>> Emulator::Create(EventLoop& loop, const Settings& settings,
                                                   trinity_emul_transport transport) {
  TRY(OpenWorkerProgram());
  if (const Driver driver = DescribeDriver(settings.driver);
      settings.device_count > driver.max_devices) {
    return Fail(EINVAL, "device.count is {}, but device.driver={} has at most {} devices",
                settings.device_count, driver.name, driver.max_devices);
  }
  TRY(CheckBackendLibrary(settings));
  TRY(PrepareRecordingFolders(settings));
  auto emulator = std::make_unique<Emulator>(loop, settings, transport);
  Parts& parts = *emulator->parts_;
  const Status watching = parts.close_watcher.Start();
  if (transport != TRINITY_EMUL_IN_PROCESS) TRY(watching);
  TRY(parts.common.fault_rules.AddAll(settings.fault_rules));
  TRY(parts.publisher.Prepare());
  if (!settings.machine_file.empty()) {
    for (profile::Machine& machine : parts.common.machines) {
      const auto read = profile::ReadMachineFile(settings.machine_file, machine);
      if (!read) return Fail(read.error().code, "device.machine: {}", read.error().reason);
      machine = *read;
    }
  }
  return emulator;
}

Emulator::Emulator(EventLoop& loop, const Settings& settings, trinity_emul_transport transport)
    : parts_(std::make_unique<Parts>(loop, settings, transport)) {
  Common& common = parts_->common;
  const auto add_runner = [this, &loop, &common, transport](const Settings& its_settings,
                                                            uint32_t index) -> Runner& {
    const WorkerPlan plan{its_settings, index, /*serves_strangers=*/transport == TRINITY_EMUL_CUSE};
    parts_->runners.push_back(std::make_unique<WorkerRunner>(loop, parts_->publisher, plan));
    return *common.runners.emplace_back(parts_->runners.back().get());
  };
  for (uint32_t index = 0; index < settings.device_count; ++index) {
    add_runner(common.settings, index);
    common.machines.push_back(sim::BuiltInMachine(settings.TopsOf(index)));
    common.counters.emplace_back(index, BackendName(settings.backend));
    if (settings.clock == ClockKind::kDevice) common.counters.back().AddChipCounters();
    common.timing_logs.emplace_back();
  }
  if (settings.check) {
    common.checker = &parts_->checker.emplace(
        common, [this, add_runner]() -> Runner& { return add_runner(parts_->survey_settings, 0); });
  }
  for (uint32_t index = 0; index < settings.device_count; ++index) {
    parts_->devices.push_back(std::make_unique<Triv2Device>(common, index));
  }
}

Emulator::~Emulator() { ShutDown(); }

uint32_t Emulator::device_count() const { return parts_->devices.size(); }
Device& Emulator::device(uint32_t index) const { return *parts_->devices[index]; }
CloseWatcher& Emulator::close_watcher() const { return parts_->close_watcher; }

bool Emulator::HasBuffer(const Inode& inode) const {
  return parts_->common.buffers.IdOf(inode).has_value();
}

Status Emulator::StartTrace(const std::string& path, bool with_records) {
  parts_->common.trace.emplace(TRY(profile::TraceFile::Create(path)), with_records);
  return {};
}

Status Emulator::FinishTrace() {
  auto trace = std::exchange(parts_->common.trace, std::nullopt);
  return trace ? trace->Close() : Status();
}

void Emulator::SetDebugger(Debugger* debugger) {
  if (parts_->checker) parts_->checker->SetDebugger(debugger);
}

ChipTiming Emulator::Timing() const {
  ChipTiming devices;
  devices.reserve(device_count());
  for (const profile::TimingLog& log : parts_->common.timing_logs) devices.push_back(log.Sum());
  return devices;
}

std::vector<Finding> Emulator::FinishChecks() {
  return parts_->checker ? parts_->checker->Finish() : std::vector<Finding>();
}

void Emulator::ShutDown() {
  for (const auto& device : parts_->devices) device->ShutDown();
  if (parts_->checker) parts_->checker->ShutDown();
  for (const auto& runner : parts_->runners) runner->Settle();
  parts_->publisher.Settle();
}

}  // namespace trinity::emul
