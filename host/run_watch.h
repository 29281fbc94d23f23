// The checks' view of a run from the application's side. The device sees a run only once it has
// left the library's queue, and never sees the buffers that the library copies from or to.
#pragma once

#include <optional>

#include "base/file.h"
#include "host/checks.h"
#include "host/run.h"

namespace trinity::host {

// Safe on any thread.
class RunWatch {
 public:
  // Null without checks.
  static std::shared_ptr<RunWatch> Begin(const Run& run, bool is_blocking);

  // Reports the first non-blocking run that still needs the buffer.
  static void CheckCleaning(const DeviceNode& node, const DeviceBuffer& buffer);

  RunWatch(const Run& run, bool is_blocking);
  RunWatch(const RunWatch&) = delete;
  RunWatch& operator=(const RunWatch&) = delete;
  ~RunWatch() { Leave(); }

  // Once the outputs are in place. A run that is dropped never gets here.
  void End();

 private:
  struct Use {
    std::string tensor;  // such as "input 0"
    Region region;
    bool is_output;
    // A device buffer can be mapped more than once, so there `start` is an offset into this file.
    Inode file{};
    uint64_t start = 0;
    std::optional<size_t> fingerprint;  // set for as long as the bytes are watched

    bool Overlaps(const Use& other) const;
  };

  void AddUses(const std::vector<Operand>& operands, bool are_outputs);
  void CheckAgainst(RunWatch& other);
  void Leave();
  Mistake About(const Use& use, trinity_emul_finding_kind kind, std::string message,
                const char* advice) const;

  const SharedNode node_;
  const char* const call_ = current_call;
  const int req_id_;
  const std::string model_;
  const bool is_blocking_;
  std::vector<Use> uses_;
};

}  // namespace trinity::host
