#include "emul/worker/surveyor.h"

#include <map>

#include "base/text.h"
#include "model/instruction.h"
#include "model/program.h"
#include "model/tvn.h"

namespace trinity::emul {
namespace {

struct Stretch {
  uint64_t begin;
  uint64_t end;

  bool Overlaps(const Stretch& other) const { return begin < other.end && other.begin < end; }
};

// What a program does with one segment.
struct SegmentUse {
  Stretch reach{UINT64_MAX, 0};
  std::vector<Stretch> writes;
};
using SegmentUses = std::map<uint32_t, SegmentUse>;

struct NamedPart {
  uint32_t segment;
  Stretch stretch;
  bool is_result;
  std::string label;
  bool is_input = false;
};

SegmentUses UsesOf(const model::Program& program) {
  SegmentUses uses;
  for (size_t i = 0; i < program.size(); ++i) {
    const model::Spans spans = model::SpansOf(program[i].operation);
    for (const model::Role role : model::kRoles) {
      if (spans[role] == 0) continue;
      const auto [segment, offset] = program[i].operands[role];
      const Stretch operand{offset, offset + spans[role]};
      SegmentUse& use = uses[segment];
      use.reach = {std::min(use.reach.begin, operand.begin), std::max(use.reach.end, operand.end)};
      if (role == model::kOutput) use.writes.push_back(operand);
    }
  }
  return uses;
}

// A segment with room beyond its named parts has working memory, which may overlay them.
SegmentUses GuessUses(const npubin_meta& header, std::span<const NamedPart> parts) {
  constexpr uint64_t kPadding = 4096;
  SegmentUses uses;
  for (uint32_t segment = 0; segment < header.segment_num; ++segment) {
    uint64_t explained = 0;
    for (const NamedPart& part : parts) {
      if (part.segment != segment) continue;
      explained += RoundUp(part.stretch.end - part.stretch.begin, kPadding);
      if (part.is_result) uses[segment].writes.push_back(part.stretch);
    }
    const Stretch whole{0, header.segment_size[segment]};
    if (whole.end > explained) uses[segment] = {whole, {whole}};
  }
  return uses;
}

std::vector<NamedPart> NamedPartsOf(const npubin_meta& header) {
  std::vector<NamedPart> parts;
  for (const model::Side side : {model::Side::kOutput, model::Side::kInput}) {
    const bool is_output = side == model::Side::kOutput;
    for (int index = 0; const model::TensorInfo& tensor : model::TensorsOf(header, side)) {
      const auto [batch, height, width, channels] = tensor.dims;
      parts.push_back(
          {tensor.segment,
           {tensor.offset, tensor.offset + model::StoredSize(tensor)},
           is_output,
           fmt::format("{} {} ({}x{}x{}x{} {})", is_output ? "output" : "input", index++, batch,
                       height, width, channels, model::TypeName(tensor.type)),
           !is_output});
    }
  }
  if (const std::optional<uint32_t> segment = model::StateSegment(header)) {
    parts.push_back({*segment, {0, header.segment_size[*segment]}, true, "the state"});
  }
  if (header.weight_size != 0) {
    parts.push_back({header.weight_seg_idx, {0, header.weight_size}, false, "the weights"});
  }
  return parts;
}

void AddExtent(Survey& survey, uint32_t segment, Stretch stretch, const SegmentUse& use,
               std::string_view label, bool is_input = false) {
  if (stretch.begin >= stretch.end || survey.count == survey.room.size()) return;
  const auto overlaps = [&](const Stretch& write) { return write.Overlaps(stretch); };
  Survey::Extent& extent = survey.room[survey.count++];
  extent = {segment, std::ranges::any_of(use.writes, overlaps), is_input, stretch.begin,
            stretch.end - stretch.begin};
  SetField(extent.label, label);
}

}  // namespace

void SurveyModel(ByteView program, ByteView header, Survey& survey) {
  const Result<npubin_meta> meta = model::ParseHeader(header);
  const std::vector<NamedPart> parts = meta ? NamedPartsOf(*meta) : std::vector<NamedPart>();
  SegmentUses uses;
  if (const Result<model::Program> decoded = model::DecodeProgram(program)) {
    uses = UsesOf(*decoded);
  } else if (meta) {
    uses = GuessUses(*meta, parts);
  }

  SetField(survey.model_name, meta ? FieldText(meta->name) : "");
  survey.count = 0;
  for (const NamedPart& part : parts) {
    SegmentUse& use = uses[part.segment];
    AddExtent(survey, part.segment, part.stretch, use, part.label, part.is_input);
    use.reach.begin = std::max(use.reach.begin, part.stretch.end);
  }
  for (const auto& [segment, use] : uses) {
    const char* written = meta ? "the working memory" : "the results";
    AddExtent(survey, segment, use.reach, use,
              fmt::format("{} in segment {}", use.writes.empty() ? "the data" : written, segment));
  }
}

}  // namespace trinity::emul
