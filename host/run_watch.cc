#include "host/run_watch.h"

#include <algorithm>
#include <list>

#include "base/text.h"
#include "host/per_process.h"

namespace trinity::host {
namespace {

struct WatchedRuns {
  std::mutex mutex;  // also guards their fingerprints
  std::list<RunWatch*> runs;
};

WatchedRuns& TheWatchedRuns() { return OfThisProcess<WatchedRuns>(); }

// An application need not let us read its mapping of a device buffer.
size_t FingerprintOf(const Region& region) {
  const std::hash<std::string_view> hash;
  if (!region.device) return hash(AsText(region.bytes));
  std::array<std::byte, 16384> room;
  size_t fingerprint = 0;
  for (size_t done = 0; done < region.bytes.size(); done += room.size()) {
    const auto part = std::span(room).first(std::min(room.size(), region.bytes.size() - done));
    if (!ReadAt(region.device->fd(), region.DeviceOffset() + done, part)) break;
    fingerprint = (fingerprint * 31) + hash(AsText(part));
  }
  return fingerprint;
}

}  // namespace

bool RunWatch::Use::Overlaps(const Use& other) const {
  return file == other.file && start < other.start + other.region.bytes.size() &&
         other.start < start + region.bytes.size();
}

std::shared_ptr<RunWatch> RunWatch::Begin(const Run& run, bool is_blocking) {
  return HasChecks(*run.model->node()) ? std::make_shared<RunWatch>(run, is_blocking) : nullptr;
}

RunWatch::RunWatch(const Run& run, bool is_blocking)
    : node_(run.model->node()),
      req_id_(run.id),
      model_(fmt::format("model {} \"{}\"", run.model->library_id(),
                         FieldText(run.model->meta().name))),
      is_blocking_(is_blocking) {
  AddUses(run.operands.outputs, /*are_outputs=*/true);
  AddUses(run.operands.inputs, /*are_outputs=*/false);
  for (Use& use : uses_) {
    const auto writes_it = [&](const Use& each) { return each.is_output && each.Overlaps(use); };
    if (std::ranges::none_of(uses_, writes_it)) use.fingerprint = FingerprintOf(use.region);
    if (!use.region.device || !use.region.device->is_cleaned()) continue;
    ReportMistake(*node_,
                  About(use, TRINITY_EMUL_USE_AFTER_FREE,
                        fmt::format("Request {} has {} of {} in a buffer that has been cleaned.",
                                    req_id_, use.tensor, model_),
                        "clean a buffer only after the last run of each request that has it."));
  }
  const std::scoped_lock lock(TheWatchedRuns().mutex);
  for (RunWatch* other : TheWatchedRuns().runs) CheckAgainst(*other);
  TheWatchedRuns().runs.push_back(this);
}

void RunWatch::AddUses(const std::vector<Operand>& operands, bool are_outputs) {
  for (size_t i = 0; i < operands.size(); ++i) {
    Region region = operands[i].region;
    // A non-blocking run takes a copy of the inputs that are not on the device.
    const bool is_private = region.heap || (!region.device && !are_outputs && !is_blocking_);
    if (region.bytes.empty() || is_private) continue;
    region.bytes = region.bytes.first(operands[i].conversion.CallerSize());
    Use use{.tensor = fmt::format("{} {}", are_outputs ? "output" : "input", i),
            .region = region,
            .is_output = are_outputs,
            .start = reinterpret_cast<uintptr_t>(region.bytes.data())};
    if (region.device) {
      use.file = InodeOf(region.device->fd()).value_or(Inode());
      use.start = region.DeviceOffset();
    }
    uses_.push_back(std::move(use));
  }
}

Mistake RunWatch::About(const Use& use, trinity_emul_finding_kind kind, std::string message,
                        const char* advice) const {
  return {kind,
          call_,
          use.tensor + " of " + model_,
          std::move(message),
          advice,
          use.region.device ? use.region.device->fd() : -1,
          req_id_};
}

void RunWatch::CheckAgainst(RunWatch& other) {
  bool reported = false;
  for (Use& ours : uses_) {
    for (Use& theirs : other.uses_) {
      if (!(ours.is_output || theirs.is_output) || !ours.Overlaps(theirs)) continue;
      ours.fingerprint = theirs.fingerprint = std::nullopt;
      if (std::exchange(reported, true)) continue;
      ReportMistake(
          *node_,
          About(
              ours, TRINITY_EMUL_SHARED_IN_FLIGHT,
              fmt::format("Request {} has {} of {} where request {}, which {} submitted and "
                          "which has not finished, has {}.",
                          req_id_, ours.tensor, model_, other.req_id_, other.call_, theirs.tensor),
              "wait for the earlier request, or give each its own output buffers."));
    }
  }
}

void RunWatch::CheckCleaning(const DeviceNode& node, const DeviceBuffer& buffer) {
  const Result<Inode> file = InodeOf(buffer.fd());
  const std::scoped_lock lock(TheWatchedRuns().mutex);
  for (const RunWatch* run : TheWatchedRuns().runs) {
    const auto use =
        std::ranges::find_if(run->uses_, [&](const Use& each) { return file == each.file; });
    if (run->is_blocking_ || use == run->uses_.end()) continue;
    Mistake mistake = run->About(
        *use, TRINITY_EMUL_USE_AFTER_FREE,
        fmt::format("The buffer is {} of {} in request {}, which {} queued and which has not "
                    "finished.",
                    use->tensor, run->model_, run->req_id_, run->call_),
        "clean the buffer after the run's callback, or after removeNPU_request.");
    mistake.call = current_call;
    return ReportMistake(node, mistake);
  }
}

void RunWatch::Leave() {
  const std::scoped_lock lock(TheWatchedRuns().mutex);
  TheWatchedRuns().runs.remove(this);
}

void RunWatch::End() {
  Leave();
  for (const Use& use : uses_) {
    if (!use.fingerprint || FingerprintOf(use.region) == use.fingerprint) continue;
    ReportMistake(*node_,
                  About(use, TRINITY_EMUL_CHANGED_IN_FLIGHT,
                        fmt::format("While request {} was in flight, something changed {} of {}.",
                                    req_id_, use.tensor, model_),
                        "leave the buffer alone until the run has finished; put the next frame "
                        "in another."));
  }
}

}  // namespace trinity::host
