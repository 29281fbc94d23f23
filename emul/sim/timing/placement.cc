#include "emul/sim/timing/placement.h"

#include <algorithm>

namespace trinity::sim {
namespace {

// A whole of many parts that has many readers could take quadratic time. So a program may have this
// many reads of parts for each of its steps, and its further concatenations stay copies.
constexpr uint64_t kPartReadsPerStep = 64;

class Placer {
 public:
  explicit Placer(const Dataflow& flow)
      : flow_(flow),
        uses_(FindUses(flow)),
        parts_(flow.tensors.size()),
        is_placed_(flow.tensors.size()),
        reads_left_(kPartReadsPerStep * flow.steps.size()) {
    for (const Dataflow::Tensor& tensor : flow.tensors) placed_.own_bytes.push_back(tensor.bytes);
    placed_.result_bytes.resize(flow.tensors.size());
  }

  Placement Run() && {
    placed_.accesses.reserve(flow_.steps.size());
    for (const Dataflow::Step& step : flow_.steps) {
      placed_.accesses.push_back(TryToPlace(step) ? Accesses() : AccessesOf(step));
    }
    for (uint32_t tensor = 0; tensor < flow_.tensors.size(); ++tensor) {
      if (IsResult(tensor)) placed_.result_bytes[tensor] = placed_.own_bytes[tensor];
    }
    return std::move(placed_);
  }

 private:
  using Access = Placement::Access;
  using Accesses = std::vector<Access>;

  bool IsResult(uint32_t tensor) const {
    return flow_.tensors[tensor].is_edge || uses_[tensor].num_reads == 0;
  }

  // A slice of a concatenation is taken to have an equal share of each part.
  void AddReads(const Dataflow::Step& step, model::Role role, Accesses& reads) const {
    const uint32_t whole = step.tensors[role];
    if (whole == kNone) return;
    const auto add = [&](uint32_t tensor, uint64_t bytes) {
      const uint64_t wanted = OperandOf(step.work, role).bytes;
      reads.push_back({tensor, Scaled(bytes, wanted, flow_.tensors[whole].bytes), role});
    };
    for (const Access& part : parts_[whole]) add(part.tensor, part.bytes);
    if (placed_.own_bytes[whole] > 0) add(whole, placed_.own_bytes[whole]);
  }

  void MergeRepeats(Accesses& reads) const {
    std::ranges::sort(reads, {},
                      [](const Access& read) { return std::pair(read.tensor, read.role); });
    size_t count = 0;
    for (const Access& read : reads) {
      if (count == 0 || reads[count - 1].tensor != read.tensor) {
        reads[count++] = read;
      } else {
        uint64_t& bytes = reads[count - 1].bytes;
        bytes = std::min(bytes + read.bytes, placed_.own_bytes[read.tensor]);
      }
    }
    reads.resize(count);
  }

  Accesses AccessesOf(const Dataflow::Step& step) const {
    Accesses accesses;
    accesses.reserve(model::kRoles.size());
    for (const model::Role role : {model::kInput, model::kSecondInput, model::kWeights}) {
      AddReads(step, role, accesses);
    }
    MergeRepeats(accesses);
    accesses.push_back({step.tensors[model::kOutput], step.work.output.bytes, model::kOutput});
    return accesses;
  }

  // An output of the model has a buffer of its own, so its bytes must be stored there by the
  // instructions that compute them.
  bool CanBeStoredAsResult(const Access& part) const {
    const Dataflow::Tensor& tensor = flow_.tensors[part.tensor];
    return !tensor.is_given && !tensor.is_edge &&
           placed_.result_bytes[part.tensor] + part.bytes <= placed_.own_bytes[part.tensor];
  }

  bool TryToPlace(const Dataflow::Step& step) {
    const uint32_t source = step.tensors[model::kInput];
    const uint32_t target = step.tensors[model::kOutput];
    const uint64_t bytes = step.work.output.bytes;
    if (!step.work.joins_or_splits || source == target || bytes > placed_.own_bytes[target]) {
      return false;
    }
    // A tensor can lie inside only one whole.
    const bool joins = bytes < flow_.tensors[target].bytes;
    if (joins && is_placed_[source]) return false;

    Accesses parts;
    AddReads(step, model::kInput, parts);
    MergeRepeats(parts);
    const uint64_t reads = parts.size() * (uses_[target].num_reads + uint64_t{1});
    if (reads > reads_left_) return false;
    if (IsResult(target)) {
      const auto can_be_stored = [&](const Access& part) { return CanBeStoredAsResult(part); };
      if (!std::ranges::all_of(parts, can_be_stored)) return false;
      for (const Access& part : parts) placed_.result_bytes[part.tensor] += part.bytes;
    }
    reads_left_ -= reads;
    if (joins) is_placed_[source] = true;
    placed_.own_bytes[target] -= bytes;
    parts_[target].insert(parts_[target].end(), parts.begin(), parts.end());
    return true;
  }

  const Dataflow& flow_;
  const std::vector<TensorUse> uses_;
  std::vector<Accesses> parts_;  // for each tensor, the bytes of others that it stands for
  std::vector<bool> is_placed_;
  uint64_t reads_left_;
  Placement placed_;
};

}  // namespace

Placement PlaceParts(const Dataflow& flow) { return Placer(flow).Run(); }

}  // namespace trinity::sim
