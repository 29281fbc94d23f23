#include "emul/emulator.h"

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
  // mRPsim writes its file by name.
  const bool needs_names = settings.backend == BackendKind::kMrpsim;
  return transport == TRINITY_EMUL_IN_PROCESS && !needs_names ? kThisProcess : kThisUser;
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
  std::vector<std::unique_ptr<Runner>> runners;
  std::vector<std::unique_ptr<Triv2Device>> devices;
};

Result<std::unique_ptr<Emulator>> Emulator::Create(EventLoop& loop, const Settings& settings,
                                                   trinity_emul_transport transport) {
  TRY(OpenWorkerProgram());
  const std::string& library = settings.mrpsim_library;
  if (settings.backend == BackendKind::kMrpsim && library.starts_with('/') &&
      access(library.c_str(), R_OK) != 0) {
    return FailErrno("mrpsim.library: cannot read {}", library);
  }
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
  for (uint32_t index = 0; index < settings.device_count; ++index) {
    const WorkerPlan plan{common.settings, index,
                          /*serves_strangers=*/transport == TRINITY_EMUL_CUSE};
    parts_->runners.push_back(std::make_unique<WorkerRunner>(loop, parts_->publisher, plan));
    common.runners.push_back(parts_->runners.back().get());
    common.machines.push_back(sim::BuiltInMachine(settings.TopsOf(index)));
    common.counters.emplace_back(index, BackendName(settings.backend));
  }
  for (uint32_t index = 0; index < settings.device_count; ++index) {
    parts_->devices.push_back(std::make_unique<Triv2Device>(common, index));
  }
}

Emulator::~Emulator() { ShutDown(); }

uint32_t Emulator::device_count() const { return parts_->devices.size(); }
Device& Emulator::device(uint32_t index) const { return *parts_->devices[index]; }
CloseWatcher& Emulator::close_watcher() const { return parts_->close_watcher; }

Status Emulator::StartTrace(const std::string& path, bool with_records) {
  parts_->common.trace.emplace(TRY(profile::TraceFile::Create(path)), with_records);
  return {};
}

Status Emulator::FinishTrace() {
  auto trace = std::exchange(parts_->common.trace, std::nullopt);
  return trace ? trace->Close() : Status();
}

void Emulator::ShutDown() {
  for (const auto& device : parts_->devices) device->ShutDown();
  for (const auto& runner : parts_->runners) runner->Settle();
  parts_->publisher.Settle();
}

}  // namespace trinity::emul
