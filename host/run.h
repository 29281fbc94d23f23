// One pass of a model over its operands: the segment table, RUN_INPUT, and the copies around it.
#pragma once

#include <libnpuhost.h>

#include <stop_token>
#include <thread>

#include "host/operands.h"
#include "host/profiles.h"

namespace trinity::host {

class RunWatch;

struct Run {
  int id = 0;
  std::shared_ptr<DeviceModel> model;
  npu_constraint constraint{};
  Operands operands;
  std::stop_token stop;
  std::shared_ptr<ProfileTicket> profile;  // may be null
  std::shared_ptr<RunWatch> watch;         // null unless there are checks
};

// Has the emulator say when a run on this node was stopped, which the driver reports as a success,
// and when it found no command slot, which the driver reports as a timeout.
void AskForExactEndings(const DeviceNode& node);

// Blocks until the outputs are in place, and describes them. Any that it allocated are the
// caller's to free. Runs of a model with state take turns. A run that timed out, failed or was
// stopped gives ECANCELED, and changes no state.
Result<output_buffers> Execute(const Run& run);

struct Repetition {
  Workspace workspace;
  // A posted driver can neither repeat a request nor stop just one, so there this thread repeats
  // it.
  std::jthread thread;
};

// Has the device repeat a run that has no operands. Keep the result until it has been stopped.
// It starts from a fresh state of its own.
Result<Repetition> StartRepeating(const Run& run);

// For the library's own threads: signals sent to the process are for the application's.
void BlockProcessSignals();

}  // namespace trinity::host
