// Record and replay, as back ends. docs/backends.md describes them.
#pragma once

#include "emul/worker/backend.h"

namespace trinity::emul {

// Runs `inner`, and saves each run that it finishes in `folder`. A run that cannot be saved fails.
std::unique_ptr<Backend> MakeRecorder(std::unique_ptr<Backend> inner, const std::string& folder,
                                      uint32_t tops);

// Answers from the runs in `folder`. A run that fails leaves its buffers as they were.
std::unique_ptr<Backend> MakeReplayBackend(const std::string& folder, uint32_t tops);

}  // namespace trinity::emul
