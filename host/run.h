// One pass of a model over its operands: the segment table, RUN_INPUT, and the copies around it.
#pragma once

#include <libnpuhost.h>

#include "host/operands.h"
#include "host/profiles.h"

namespace trinity::host {

struct Run {
  int id = 0;
  std::shared_ptr<DeviceModel> model;
  npu_constraint constraint{};
  Operands operands;
  std::shared_ptr<ProfileTicket> profile;  // may be null
};

// Blocks until the outputs are in place, and describes them. Any that it allocated are the
// caller's to free. Runs of a model with state take turns.
Result<output_buffers> Execute(const Run& run);

// Has the device repeat a run that has no operands. Keep the workspace until it has been stopped.
// It starts from a fresh state of its own.
Result<Workspace> StartRepeating(const Run& run);

}  // namespace trinity::host
