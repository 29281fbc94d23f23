#include "emul/worker/replay/run_file.h"

#include "profile/rec_file.h"

namespace trinity::emul {
namespace {

constexpr RunHead kOurs;
static_assert(sizeof(RunHead) == 324);

struct Section {
  enum Kind : uint64_t { kOutput = 1, kProfile = 2, kState = 3 };

  uint64_t kind;
  uint64_t size;
};

Failure Damaged(std::string_view how) {
  return Fail(EINVAL, "the recorded run is damaged ({}); copy it afresh or record it again", how);
}

Status ReadSections(ByteView rest, RecordedRun& run) {
  ByteView rec;
  while (!rest.empty()) {
    if (rest.size() < sizeof(Section)) return Damaged("a section is cut short");
    const auto [kind, size] = Load<Section>(rest);
    if (!RangeFits(sizeof(Section), size, rest.size())) return Damaged("a section is cut short");
    const ByteView contents = rest.subspan(sizeof(Section), size);
    rest = rest.subspan(sizeof(Section) + size);
    if (kind == Section::kOutput) run.outputs.push_back(contents);
    if (kind == Section::kProfile) rec = contents;
    if (kind == Section::kState) run.state = contents;
    if (run.outputs.size() > MAX_TENSORS) return Damaged("it has too many outputs");
  }
  Result<profile::Profile> profile = profile::DecodeRec(rec);
  if (!profile) return Fail(EINVAL, "the recorded run's profile: {}", profile.error().reason);
  run.profile = *std::move(profile);
  return {};
}

}  // namespace

Bytes EncodeRun(const RecordedRun& run) {
  const RunHead head{.key = run.key};
  const Bytes rec = profile::EncodeRec(run.profile);
  size_t size = sizeof head + sizeof(Section) + rec.size() + sizeof(Digest);
  for (const ByteView output : run.outputs) size += sizeof(Section) + output.size();
  if (!run.state.empty()) size += sizeof(Section) + run.state.size();

  Bytes file(size);
  auto end = file.begin();
  const auto append = [&](ByteView bytes) { end = std::ranges::copy(bytes, end).out; };
  const auto append_section = [&](Section::Kind kind, ByteView contents) {
    append(BytesOf(Section{kind, contents.size()}));
    append(contents);
  };
  append(BytesOf(head));
  for (const ByteView output : run.outputs) append_section(Section::kOutput, output);
  append_section(Section::kProfile, rec);
  if (!run.state.empty()) append_section(Section::kState, run.state);
  append(BytesOf(DigestOf({file.begin(), end})));
  return file;
}

Result<RunKey> DecodeRunKey(ByteView start) {
  if (!AsText(start).starts_with(AsText(BytesOf(kOurs.signature)))) {
    return Fail(EINVAL, "not a recorded run; copy it afresh or record it again");
  }
  // The version comes before the rest, which another version may lay out otherwise.
  if (RangeFits(offsetof(RunHead, version), sizeof(uint32_t), start.size())) {
    const auto version = Load<uint32_t>(start.subspan(offsetof(RunHead, version)));
    if (version != kOurs.version) {
      return Fail(EINVAL,
                  "the recorded run has format version {}, and this release reads version {}; use "
                  "the release that wrote it",
                  version, kOurs.version);
    }
  }
  if (start.size() < sizeof(RunHead)) return Damaged("it is cut short");
  return Load<RunHead>(start).key;
}

Result<RecordedRun> DecodeRun(ByteView file) {
  RecordedRun run{TRY(DecodeRunKey(file))};
  const ByteView covered = file.first(file.size() - sizeof(Digest));
  if (covered.size() < sizeof(RunHead) ||
      DigestOf(covered) != Load<Digest>(file.last(sizeof(Digest)))) {
    return Damaged("it was cut short or changed");
  }
  TRY(ReadSections(covered.subspan(sizeof(RunHead)), run));
  return run;
}

}  // namespace trinity::emul
