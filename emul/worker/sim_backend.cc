#include <npubinfmt.h>

#include <algorithm>
#include <list>

#include "emul/sim/simulator.h"
#include "emul/sim/timing/timing.h"
#include "emul/worker/backend.h"

namespace trinity::emul {
namespace {

ByteView HeaderOf(const MappedRun& run) {
  return run.metadata.first(std::min(run.metadata.size(), sizeof(npubin_meta)));
}

// Decoding, planning and timing a small model take longer than running it, and depend on these
// bytes alone.
struct KnownProgram {
  Bytes code;
  Bytes header;
  Bytes extended_metadata;
  profile::Machine machine;
  sim::PlannedProgram planned;
  SharedProfile profile;  // null until a run has needed it

  bool Is(const MappedRun& run) const {
    return !code.empty() && AsText(code) == AsText(run.program) && machine == run.terms.machine &&
           AsText(header) == AsText(HeaderOf(run)) &&
           AsText(extended_metadata) == AsText(run.extended_metadata);
  }

  size_t bytes() const { return code.size() + extended_metadata.size(); }
};

class SimBackend : public Backend {
 public:
  SimBackend(uint32_t num_threads, OnEstimate on_estimate)
      : simulator_(num_threads), on_estimate_(std::move(on_estimate)) {}

  Result<Ending> Execute(const MappedRun& run, const std::atomic<bool>& pause) override {
    KnownProgram& known = *TRY(Recall(run));
    const model::Program& program = known.planned.program();
    if (!known.profile) {
      TRY(program.CheckFits(run.segments));
      known.profile = std::make_shared<profile::Profile>(
          sim::EstimateProfile(program, known.header, run.extended_metadata, known.machine));
    }
    if (on_estimate_) on_estimate_(known.profile->total_cycles);
    if (run.terms.skips_computing) {
      TRY(program.CheckFits(run.segments));
      return known.profile;
    }
    const size_t next =
        TRY(simulator_.Run(known.planned, run.segments, run.terms.from.instruction, pause));
    if (next < program.size()) return Checkpoint{static_cast<uint32_t>(next)};
    return known.profile;
  }

 private:
  static constexpr size_t kMaxKnown = 32;
  // For all known programs together. A single one above this is decoded anew for each run.
  static constexpr size_t kMaxKnownBytes = size_t{16} << 20;

  Result<KnownProgram*> Recall(const MappedRun& run) {
    const auto found = std::ranges::find_if(known_, [&](const auto& each) { return each.Is(run); });
    if (found != known_.end()) {
      known_.splice(known_.begin(), known_, found);
      return &known_.front();
    }
    const bool small = run.program.size() + run.extended_metadata.size() <= kMaxKnownBytes;
    const auto copy = [&](ByteView bytes) {
      return small ? Bytes(bytes.begin(), bytes.end()) : Bytes();
    };
    Bytes code = copy(run.program);
    // Decodes the copy, which the application cannot change meanwhile.
    model::Program program = TRY(model::DecodeProgram(small ? code : ByteView(run.program)));
    std::erase_if(known_, [](const KnownProgram& each) { return each.code.empty(); });
    const ByteView header = HeaderOf(run);
    known_.push_front({std::move(code), Bytes(header.begin(), header.end()),
                       copy(run.extended_metadata), run.terms.machine,
                       simulator_.Plan(std::move(program))});
    size_t bytes = 0;
    for (const KnownProgram& each : known_) bytes += each.bytes();
    for (; known_.size() > kMaxKnown || bytes > kMaxKnownBytes; known_.pop_back()) {
      bytes -= known_.back().bytes();
    }
    return &known_.front();
  }

  sim::Simulator simulator_;
  const OnEstimate on_estimate_;
  std::list<KnownProgram> known_;  // the latest first
};

}  // namespace

std::unique_ptr<Backend> MakeSimBackend(uint32_t num_threads, OnEstimate on_estimate) {
  return std::make_unique<SimBackend>(num_threads, std::move(on_estimate));
}

}  // namespace trinity::emul
