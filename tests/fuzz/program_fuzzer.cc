// Decodes and times a program. A small one also runs, on every instruction set, in segments of just
// the size that it asks for.
#include "emul/sim/kernels.h"
#include "emul/sim/simulator.h"
#include "emul/sim/timing/timing.h"
#include "profile/rec_file.h"
#include "tests/fuzz/fuzzer.h"

namespace trinity::fuzz {
namespace {

constexpr uint64_t kMaxBytes = 1 << 17;
constexpr double kMaxSteps = 1 << 17;

bool IsQuick(const model::Program& program) {
  double steps = 0;
  for (const model::Workload& work : model::WorkloadsOf(program)) {
    steps += static_cast<double>(work.macs) + static_cast<double>(work.output_shape.elements()) *
                                                  work.window_height * work.window_width;
  }
  return steps <= kMaxSteps;
}

// None if they would be too large. They repeat the input from its end, where the decoder ignores
// it, so that the fuzzer chooses the numbers too.
std::optional<std::vector<Bytes>> MakeSegments(const model::Program& program, ByteView input) {
  std::vector<Bytes> segments;
  uint64_t total = 0;
  for (size_t i = 0; i < program.size(); ++i) {
    const model::Spans spans = SpansOf(program[i].operation);
    for (const model::Role role : model::kRoles) {
      if (spans[role] == 0) continue;
      const auto [index, offset] = program[i].operands[role];
      if (index >= segments.size()) segments.resize(index + 1);
      const uint64_t size = std::max(segments[index].size(), offset + spans[role]);
      total += size - segments[index].size();
      if (total > kMaxBytes) return std::nullopt;
      segments[index].resize(size);
    }
  }
  for (Bytes& segment : segments) {
    for (MutableByteView rest = segment; !rest.empty();) {
      const size_t count = std::min(rest.size(), input.size());
      std::memcpy(rest.data(), input.last(count).data(), count);
      rest = rest.subspan(count);
    }
  }
  return segments;
}

// The copy has no spare capacity, so the sanitizer sees the first byte past a segment. Gives none
// if the run fails, as one with a bad index does.
std::vector<Bytes> Run(const model::Program& program, std::vector<Bytes> segments,
                       const sim::Kernels& kernels) {
  const std::vector<MutableByteView> views(segments.begin(), segments.end());
  Must(program.CheckFits(views));
  const Result<size_t> next = sim::Simulator(1, kernels).Run(program, views, 0, false);
  if (!next) return {};
  Require(*next == program.size(), "a run that is not paused finishes");
  return segments;
}

}  // namespace

void Fuzz(ByteView input) {
  const auto program = model::DecodeProgram(input);
  if (!program) return;
  for (const uint32_t tops : {2, 8}) {
    // A recording stores it so, and has to open again.
    Must(profile::DecodeRec(EncodeRec(sim::EstimateProfile(
        *program, {}, model::EncodeLayerTable({}), sim::BuiltInMachine(tops)))));
  }
  const auto segments = IsQuick(*program) ? MakeSegments(*program, input) : std::nullopt;
  if (!segments) return;
  const std::span all = sim::AvailableKernels();
  const std::vector<Bytes> expected = Run(*program, *segments, all.back());
  for (const sim::Kernels& kernels : all.first(all.size() - 1)) {
    Require(Run(*program, *segments, kernels) == expected, "every kernel equals the reference");
  }
}

}  // namespace trinity::fuzz
