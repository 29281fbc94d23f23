#include <triv2profile.h>
#include <zlib.h>

#include <algorithm>
#include <bit>

#include "base/file.h"
#include "base/text.h"
#include "profile/rec_file.h"
#include "profile/rec_records.h"

namespace trinity::profile {
namespace {

Result<ByteView> TakeBytes(ByteView& bytes, size_t count) {
  if (bytes.size() < count) return Fail(EINVAL, "a section is cut short");
  return std::exchange(bytes, bytes.subspan(count)).first(count);
}

template <Plain T>
Result<T> Take(ByteView& bytes) {
  return Load<T>(TRY(TakeBytes(bytes, sizeof(T))));
}

Status ReadRequest(ByteView contents, Profile& profile) {
  const auto request = TRY(Take<triv2prof_request>(contents));
  profile.device = request.device;
  profile.req_id = request.req_id;
  return {};
}

Status ReadMachine(ByteView contents, Profile& profile) {
  const ByteView stored = TRY(TakeBytes(contents, sizeof(triv2prof_machine)));
  std::ranges::copy(stored, MutableBytesOf(profile.machine.emplace(Machine{})).begin());
  return CheckMachine(*profile.machine);
}

Status ReadPlanMemory(ByteView contents, Profile& profile) {
  if (!profile.machine) return Fail(EINVAL, "it has a memory plan before any machine");
  profile.machine->plan_memory = TRY(Take<uint32_t>(contents));
  return CheckMachine(*profile.machine);
}

Status ReadPeaks(ByteView contents, Profile& profile) {
  profile.peaks = std::bit_cast<MemoryPeaks>(TRY(Take<triv2prof_peaks>(contents)));
  return {};
}

Status ReadAdvice(ByteView contents, Profile& profile) {
  if (profile.advice.size() == kMaxAdvice) {
    return Fail(EINVAL, "it has more than {} items of advice", kMaxAdvice);
  }
  const auto stored = TRY(Take<triv2prof_advice>(contents));
  Advice item{.cycles_saved = stored.cycles_saved};
  while (item.instructions.size() < stored.num_instructions) {
    item.instructions.push_back(TRY(Take<uint32_t>(contents)));
  }
  item.message = AsText(TRY(TakeBytes(contents, stored.message_bytes)));
  profile.advice.push_back(std::move(item));
  return {};
}

Status ReadDetails(ByteView contents, Profile& profile) {
  for (Record& record : profile.records) {
    const auto detail = TRY(Take<triv2prof_detail>(contents));
    record.instruction = detail.instruction;
    record.macs = detail.macs;
    if (record.macs > kMaxQuantity) return Fail(EINVAL, "a record has {} MACs", record.macs);
  }
  return {};
}

Status ReadInstructions(ByteView contents, Profile& profile) {
  if (contents.size() > kMaxRecords * sizeof(triv2prof_instruction)) {
    return Fail(EINVAL, "it has more than {} instructions", kMaxRecords);
  }
  profile.instructions.clear();
  while (!contents.empty()) {
    const auto stored = TRY(Take<triv2prof_instruction>(contents));
    profile.instructions.push_back({std::string(FieldText(stored.name)),
                                    stored.opcode,
                                    stored.layer,
                                    stored.tiles,
                                    {stored.output_shape[0], stored.output_shape[1],
                                     stored.output_shape[2], stored.output_shape[3]}});
  }
  return {};
}

Status ReadLayers(ByteView contents, Profile& profile) {
  while (!contents.empty()) {
    const auto length = TRY(Take<uint32_t>(contents));
    if (length > kMaxLayerNameBytes || profile.layers.size() == kMaxRecords) {
      return Fail(EINVAL, "it has more than {} layers, or a name longer than {} bytes", kMaxRecords,
                  kMaxLayerNameBytes);
    }
    profile.layers.emplace_back(AsText(TRY(TakeBytes(contents, length))));
  }
  return {};
}

Status ReadSection(uint32_t kind, ByteView contents, Profile& profile) {
  switch (kind) {
    case TRIV2PROF_SECTION_REQUEST:
      return ReadRequest(contents, profile);
    case TRIV2PROF_SECTION_MACHINE:
      return ReadMachine(contents, profile);
    case TRIV2PROF_SECTION_DETAILS:
      return ReadDetails(contents, profile);
    case TRIV2PROF_SECTION_INSTRUCTIONS:
      return ReadInstructions(contents, profile);
    case TRIV2PROF_SECTION_LAYERS:
      return ReadLayers(contents, profile);
    case TRIV2PROF_SECTION_PLAN_MEMORY:
      return ReadPlanMemory(contents, profile);
    case TRIV2PROF_SECTION_PEAKS:
      return ReadPeaks(contents, profile);
    case TRIV2PROF_SECTION_ADVICE:
      return ReadAdvice(contents, profile);
    default:
      return {};  // from a later release
  }
}

Status CheckIndices(const Profile& profile) {
  for (const Record& record : profile.records) {
    if (record.instruction >= profile.instructions.size()) {
      return Fail(EINVAL, "a record names the missing instruction {}", record.instruction);
    }
  }
  for (const Advice& item : profile.advice) {
    if (item.instructions.empty() ||
        std::ranges::max(item.instructions) >= profile.instructions.size()) {
      return Fail(EINVAL, "its advice names a missing instruction, or none");
    }
  }
  for (const Instruction& instruction : profile.instructions) {
    if (instruction.layer != kNoLayer && instruction.layer >= profile.layers.size()) {
      return Fail(EINVAL, "an instruction names the missing layer {}", instruction.layer);
    }
  }
  return {};
}

Result<Profile> DecodeOwn(ByteView bytes) {
  if (bytes.size() < sizeof(T2PF_HEAD) + sizeof(uint32_t)) return Fail(EINVAL, "it is cut short");
  const auto checksum = Load<uint32_t>(bytes.last(sizeof(uint32_t)));
  bytes = bytes.first(bytes.size() - sizeof(checksum));
  if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != checksum) {
    return Fail(EINVAL, "its checksum does not match, so it was cut short or changed");
  }
  Profile profile = TRY(ReadOwnRecords(bytes));
  while (!bytes.empty()) {
    const auto section = TRY(Take<triv2prof_section>(bytes));
    TRY(ReadSection(section.kind, TRY(TakeBytes(bytes, section.size)), profile));
  }
  TRY(CheckIndices(profile));
  return profile;
}

Result<Profile> DecodeForeign([[maybe_unused]] ByteView bytes) {
#ifdef TRINITY_HAS_VENDOR_PROFILE
  Result<Profile> profile = ReadVendorRecords(bytes);
  if (profile) return profile;
  return Fail(EINVAL, "not a .rec file of this emulator, nor a whole one of mRPsim's: {}",
              profile.error().reason);
#else
  return Fail(EINVAL,
              "not a .rec file of this emulator; if it is one of mRPsim's, build with "
              "-DTRINITY_VENDOR_PROFILE_DIR=<the folder of its triv2profile.h>");
#endif
}

}  // namespace

Result<Profile> DecodeRec(ByteView bytes) {
  if (bytes.empty()) return Fail(EINVAL, "the .rec file is empty; run the request again");
  if (!AsText(bytes).starts_with(TRIV2PROF_SIGNATURE)) return DecodeForeign(bytes);
  // The version comes before the checksum, which another version may keep elsewhere.
  if (RangeFits(offsetof(T2PF_HEAD, fmt_vesion), sizeof(uint32_t), bytes.size())) {
    const auto version = Load<uint32_t>(bytes.subspan(offsetof(T2PF_HEAD, fmt_vesion)));
    if (version != TRIV2PROF_FMT_VER) {
      return Fail(EINVAL,
                  "the .rec file has format version {}, and this release reads version {}; use the "
                  "release that wrote it",
                  version, TRIV2PROF_FMT_VER);
    }
  }
  Result<Profile> profile = DecodeOwn(bytes);
  if (profile) return profile;
  return Fail(EINVAL, "the .rec file is damaged: {}; copy it afresh or run the request again",
              profile.error().reason);
}

Result<Profile> ReadRecFile(const std::string& path) {
  Result<Profile> profile = DecodeRec(TRY(ReadFile(path, kMaxRecBytes)));
  if (!profile) return Fail(EINVAL, "{}: {}", path, profile.error().reason);
  return profile;
}

}  // namespace trinity::profile
