#include "emul/sim/timing/dataflow.h"

#include <cmath>
#include <map>

#include "emul/sim/timing/disjoint_sets.h"

namespace trinity::sim {
namespace {

// All segments side by side in one address space, each with far more room than a run can give it.
constexpr uint64_t kSegmentRoom = uint64_t{1} << 40;

struct AddressRange {
  uint64_t begin = UINT64_MAX;
  uint64_t end = 0;

  void Cover(const AddressRange& other) {
    begin = std::min(begin, other.begin);
    end = std::max(end, other.end);
  }
};

AddressRange RangeOf(const model::Extent& extent) {
  const uint64_t base = std::min<uint64_t>(extent.segment, MAX_SEGMENTS - 1) * kSegmentRoom;
  return {base + extent.offset,
          base + std::min(extent.offset + extent.bytes + extent.gap_bytes, kSegmentRoom)};
}

// Knows which tensor each address holds. Pieces are joined as they turn out to be one tensor.
class Tracer {
 public:
  struct Piece {
    AddressRange range;
    bool is_given = false;
    bool is_read = false;
  };

  explicit Tracer(size_t most_pieces) : sets_(most_pieces) {}

  uint32_t Read(AddressRange range) {
    uint32_t piece = kNone;
    for (const Held& held : TakeOverlapping(range)) {
      piece = Join(piece, held.piece);
      range.Cover(held.range);
    }
    piece = Hold(range, piece != kNone ? piece : Add({.is_given = true}));
    pieces_[piece].is_read = true;
    return piece;
  }

  uint32_t Write(const AddressRange& range, bool is_copy) {
    uint32_t piece = kNone;
    AddressRange whole = range;
    for (const Held& held : TakeOverlapping(range)) {
      if (is_copy && !pieces_[Find(held.piece)].is_read) {
        piece = Join(piece, held.piece);
        whole.Cover(held.range);
        continue;
      }
      if (held.range.begin < range.begin) Hold({held.range.begin, range.begin}, held.piece);
      if (held.range.end > range.end) Hold({range.end, held.range.end}, held.piece);
    }
    return Hold(whole, piece != kNone ? piece : Add({}));
  }

  uint32_t Find(uint32_t piece) { return sets_.Find(piece); }
  const std::vector<Piece>& pieces() const { return pieces_; }

 private:
  struct Held {
    AddressRange range;
    uint32_t piece;
  };

  uint32_t Add(const Piece& piece) {
    pieces_.push_back(piece);
    return static_cast<uint32_t>(pieces_.size() - 1);
  }

  uint32_t Join(uint32_t piece, uint32_t other) {
    other = Find(other);
    if (piece == kNone) return other;
    Piece joined = pieces_[piece];
    joined.range.Cover(pieces_[other].range);
    joined.is_given |= pieces_[other].is_given;
    joined.is_read |= pieces_[other].is_read;
    piece = sets_.Join(piece, other);
    pieces_[piece] = joined;
    return piece;
  }

  uint32_t Hold(const AddressRange& range, uint32_t piece) {
    pieces_[Find(piece)].range.Cover(range);
    by_end_[range.end] = {range, piece};
    return piece;
  }

  std::vector<Held> TakeOverlapping(const AddressRange& range) {
    std::vector<Held> taken;
    auto next = by_end_.upper_bound(range.begin);
    for (; next != by_end_.end() && next->second.range.begin < range.end;
         next = by_end_.erase(next)) {
      taken.push_back(next->second);
    }
    return taken;
  }

  DisjointSets sets_;
  std::vector<Piece> pieces_;
  std::map<uint64_t, Held> by_end_;  // no two overlap
};

void MeasureSegments(std::span<const Tracer::Piece> pieces, const SegmentSet& edges,
                     Dataflow& flow) {
  std::array<uint64_t, MAX_SEGMENTS> reach{};
  SegmentSet scratch;
  for (const auto& [range, is_given, is_read] : pieces) {
    const uint64_t segment = range.begin / kSegmentRoom;
    reach[segment] = std::max(reach[segment], range.end - segment * kSegmentRoom);
    if (!is_given && !edges[segment]) scratch.set(segment);
  }
  for (size_t i = 0; i < reach.size(); ++i) {
    if (!scratch[i]) flow.lasting_bytes += reach[i];
  }
}

}  // namespace

Dataflow TraceDataflow(std::span<const model::Workload> workloads, const SegmentSet& edges) {
  Dataflow flow;
  flow.steps.reserve(workloads.size());
  Tracer tracer(workloads.size() * model::kRoles.size());
  for (const model::Workload& work : workloads) {
    Dataflow::Step step{work, {kNone, kNone, kNone, kNone}};
    for (const model::Role role : {model::kInput, model::kSecondInput, model::kWeights}) {
      const model::Extent& operand = OperandOf(work, role);
      if (operand.bytes > 0) step.tensors[role] = tracer.Read(RangeOf(operand));
    }
    step.tensors[model::kOutput] =
        tracer.Write(RangeOf(work.output), work.kind == model::WorkKind::kDataMovement);
    flow.steps.push_back(step);
  }
  for (Dataflow::Step& step : flow.steps) {
    for (uint32_t& tensor : step.tensors) {
      if (tensor != kNone) tensor = tracer.Find(tensor);
    }
  }
  // A piece that was joined to another keeps its number, which no step uses.
  for (const auto& [range, is_given, is_read] : tracer.pieces()) {
    flow.tensors.push_back({range.end - range.begin, is_given, edges[range.begin / kSegmentRoom]});
  }
  MeasureSegments(tracer.pieces(), edges, flow);
  return flow;
}

std::vector<TensorUse> FindUses(const Dataflow& flow) {
  std::vector<TensorUse> uses(flow.tensors.size());
  for (uint32_t index = 0; index < flow.steps.size(); ++index) {
    for (const model::Role role : model::kRoles) {
      const uint32_t tensor = flow.steps[index].tensors[role];
      if (tensor == kNone) continue;
      if (role == model::kOutput) {
        uses[tensor].writer = index;
      } else {
        uses[tensor].reader = index;
        ++uses[tensor].num_reads;
      }
    }
  }
  return uses;
}

uint64_t Scaled(uint64_t quantity, uint64_t to, uint64_t from) {
  const double exact = static_cast<double>(quantity) * static_cast<double>(to) /
                       static_cast<double>(std::max<uint64_t>(from, 1));
  return static_cast<uint64_t>(std::clamp(std::round(exact), 1.0, 1.0 * kSegmentRoom));
}

}  // namespace trinity::sim
