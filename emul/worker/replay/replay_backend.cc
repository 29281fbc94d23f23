#include <algorithm>

#include "base/file.h"
#include "emul/worker/replay/recording.h"
#include "emul/worker/replay/replay.h"
#include "profile/rec_file.h"

namespace trinity::emul {
namespace {

// The outputs, the state, the largest profile, and as much again for the sections of later
// releases.
uint64_t MaxFileBytes(const Operands& operands) {
  uint64_t bytes = profile::kMaxRecBytes + operands.state.size();
  for (const Operands::Tensor& output : operands.outputs) bytes += output.bytes.size();
  return 2 * bytes;
}

Result<profile::Profile> Replay(ByteView file, const RunKey& key, const Operands& operands) {
  RecordedRun recorded = TRY(DecodeRun(file));
  const auto same_size = [](ByteView bytes, const Operands::Tensor& output) {
    return bytes.size() == output.bytes.size();
  };
  if (recorded.key != key || recorded.state.size() != operands.state.size() ||
      !std::ranges::equal(recorded.outputs, operands.outputs, same_size)) {
    return Fail(EINVAL, "it holds another run than its name says; record this one again");
  }
  for (size_t i = 0; i < recorded.outputs.size(); ++i) {
    std::ranges::copy(recorded.outputs[i], operands.outputs[i].bytes.begin());
  }
  std::ranges::copy(recorded.state, operands.state.begin());
  return std::move(recorded.profile);
}

class ReplayBackend : public Backend {
 public:
  ReplayBackend(const std::string& folder, uint32_t tops) : recording_(folder), tops_(tops) {}

  Result<Ending> Execute(const MappedRun& run, const std::atomic<bool>& /*pause*/) override {
    const Operands operands = TRY(FindOperands(run));
    const RunKey key = KeyOf(run.program, operands, tops_);
    const std::string path = recording_.PathOf(key);
    const Result<Bytes> file = ReadFile(path, MaxFileBytes(operands));
    if (!file && file.error().code == ENOENT) {
      return Fail(ENOENT, "this run was not recorded: {}; add it with `triv2 run --record`",
                  recording_.ExplainMiss(key));
    }
    if (!file) return Failure(file.error());
    Result<profile::Profile> profile = Replay(*file, key, operands);
    if (!profile) return Fail(EINVAL, "{}: {}", path, profile.error().reason);
    return std::make_shared<const profile::Profile>(*std::move(profile));
  }

 private:
  const Recording recording_;
  const uint32_t tops_;
};

}  // namespace

std::unique_ptr<Backend> MakeReplayBackend(const std::string& folder, uint32_t tops) {
  return std::make_unique<ReplayBackend>(folder, tops);
}

}  // namespace trinity::emul
