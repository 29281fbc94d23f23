#include "emul/emulator.h"

#include "emul/backend/replay/folders.h"
#include "emul/sim/timing/timing.h"
#include "emul/triv2_device.h"

namespace trinity::emul {

Result<std::unique_ptr<Emulator>> Emulator::Create(EventLoop& loop, const Settings& settings,
                                                   trinity_emul_transport transport) {
  TRY(FindWorkerProgram());
  const std::string& library = settings.mrpsim_library;
  if (settings.backend == BackendKind::kMrpsim && library.starts_with('/') &&
      access(library.c_str(), R_OK) != 0) {
    return FailErrno("mrpsim.library: cannot read {}", library);
  }
  TRY(PrepareRecordingFolders(settings));
  auto emulator = std::make_unique<Emulator>(loop, settings, transport);
  const Status watching = emulator->close_watcher().Start();
  if (transport != TRINITY_EMUL_IN_PROCESS) TRY(watching);
  TRY(emulator->common_->fault_rules.AddAll(settings.fault_rules));
  TRY(emulator->common_->profile_folder.Prepare());
  if (!settings.machine_file.empty()) {
    for (profile::Machine& machine : emulator->common_->machines) {
      const auto read = profile::ReadMachineFile(settings.machine_file, machine);
      if (!read) return Fail(read.error().code, "device.machine: {}", read.error().reason);
      machine = *read;
    }
  }
  return emulator;
}

Emulator::Emulator(EventLoop& loop, const Settings& settings, trinity_emul_transport transport)
    : common_(new Common{loop, settings, transport, [this](Forget forget) {
                           for (const auto& each : devices_) each->TellWorkers(forget);
                         }}) {
  for (uint32_t index = 0; index < settings.device_count; ++index) {
    common_->machines.push_back(sim::BuiltInMachine(settings.TopsOf(index)));
    common_->counters.emplace_back(index, settings.backend);
  }
  for (uint32_t index = 0; index < settings.device_count; ++index) {
    devices_.push_back(std::make_unique<Triv2Device>(*common_, index));
  }
}

Emulator::~Emulator() { ShutDown(); }

Device& Emulator::device(uint32_t index) const { return *devices_[index]; }

CloseWatcher& Emulator::close_watcher() const { return common_->close_watcher; }

Status Emulator::StartTrace(const std::string& path) {
  common_->trace.emplace(TRY(profile::TraceFile::Create(path)));
  return {};
}

Status Emulator::FinishTrace() {
  auto trace = std::exchange(common_->trace, std::nullopt);
  return trace ? trace->Close() : Status();
}

void Emulator::ShutDown() {
  for (const auto& each : devices_) each->ShutDown();
}

}  // namespace trinity::emul
