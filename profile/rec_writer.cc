#include <triv2profile.h>
#include <zlib.h>

#include <bit>

#include "base/text.h"
#include "profile/rec_file.h"

namespace trinity::profile {
namespace {

void Append(Bytes& out, ByteView bytes) { out.insert(out.end(), bytes.begin(), bytes.end()); }

T2PF_HEAD HeadOf(const Profile& profile) {
  std::array<triv2prof_dma, kBlocks.size()> blocks{};
  for (const Record& record : profile.records) {
    ++blocks[IndexOf(record.block)].num_of_dump;
    blocks[IndexOf(record.block)].access_footprint_byte += record.dram_bytes;
  }
  const auto of = [&](Block block) { return blocks[IndexOf(block)]; };
  T2PF_HEAD head{.fmt_vesion = TRIV2PROF_FMT_VER,
                 .total_cycles = profile.total_cycles,
                 .nna = {of(Block::kNna).num_of_dump},
                 .nna_dma_in = of(Block::kNnaDmaIn),
                 .nna_dma_out = of(Block::kNnaDmaOut),
                 .dsp = {of(Block::kDsp).num_of_dump},
                 .dsp_dma_in = of(Block::kDspDmaIn),
                 .dsp_dma_out = of(Block::kDspDmaOut)};
  std::copy_n(TRIV2PROF_SIGNATURE, sizeof(head.signature), head.signature);
  if (profile.stated_footprints) {
    // Only the sum for each direction is known.
    head.nna_dma_in.access_footprint_byte = profile.stated_footprints->front();
    head.nna_dma_out.access_footprint_byte = profile.stated_footprints->back();
    head.dsp_dma_in.access_footprint_byte = head.dsp_dma_out.access_footprint_byte = 0;
  }
  return head;
}

void AppendRecord(Bytes& out, const Profile& profile, const Record& record) {
  const T2PF_DUMP dump{static_cast<uint32_t>(TRIV2PROF_BLOCKID_NNA + IndexOf(record.block)),
                       record.start, record.end};
  if (Computes(record.block)) {
    T2PF_DUMP_NNA computation{dump};
    SetField(computation.op_name, profile.NameOf(record));
    Append(out, BytesOf(computation));
  } else {
    const bool loads = Loads(record.block);
    const T2PF_DUMP_DMA transfer{.dump = dump,
                                 .src_addr_end = loads ? record.dram_bytes : record.sram_bytes,
                                 .dest_addr_end = loads ? record.sram_bytes : record.dram_bytes};
    Append(out, BytesOf(transfer));
  }
}

void AppendInstruction(Bytes& out, const Instruction& instruction) {
  const auto [n, h, w, c] = instruction.output_shape;
  triv2prof_instruction stored{.opcode = instruction.opcode,
                               .layer = instruction.layer,
                               .tiles = instruction.tiles,
                               .output_shape = {n, h, w, c}};
  SetField(stored.name, instruction.name);
  Append(out, BytesOf(stored));
}

void AppendSection(Bytes& out, uint32_t kind, auto append_contents) {
  const size_t at = out.size();
  out.resize(at + sizeof(triv2prof_section));
  append_contents();
  const triv2prof_section section{kind, static_cast<uint32_t>(out.size() - at - sizeof(section))};
  std::memcpy(&out[at], &section, sizeof(section));
}

void AppendSections(Bytes& out, const Profile& profile) {
  AppendSection(out, TRIV2PROF_SECTION_REQUEST,
                [&] { Append(out, BytesOf(triv2prof_request{profile.device, profile.req_id})); });
  if (profile.machine) {
    static_assert(offsetof(Machine, plan_memory) == sizeof(triv2prof_machine));
    AppendSection(out, TRIV2PROF_SECTION_MACHINE,
                  [&] { Append(out, BytesOf(*profile.machine).first(sizeof(triv2prof_machine))); });
  }
  AppendSection(out, TRIV2PROF_SECTION_DETAILS, [&] {
    for (const Record& record : profile.records) {
      Append(out, BytesOf(triv2prof_detail{record.instruction, record.macs}));
    }
  });
  AppendSection(out, TRIV2PROF_SECTION_INSTRUCTIONS, [&] {
    for (const Instruction& each : profile.instructions) AppendInstruction(out, each);
  });
  AppendSection(out, TRIV2PROF_SECTION_LAYERS, [&] {
    for (const std::string& name : profile.layers) {
      Append(out, BytesOf(static_cast<uint32_t>(name.size())));
      Append(out, TextBytes(name));
    }
  });
}

void AppendFindings(Bytes& out, const Profile& profile) {
  if (profile.machine && profile.machine->plan_memory != 0) {
    AppendSection(out, TRIV2PROF_SECTION_PLAN_MEMORY,
                  [&] { Append(out, BytesOf(profile.machine->plan_memory)); });
  }
  if (profile.peaks) {
    AppendSection(out, TRIV2PROF_SECTION_PEAKS,
                  [&] { Append(out, BytesOf(std::bit_cast<triv2prof_peaks>(*profile.peaks))); });
  }
  for (const Advice& item : profile.advice) {
    AppendSection(out, TRIV2PROF_SECTION_ADVICE, [&] {
      Append(out, BytesOf(triv2prof_advice{item.cycles_saved,
                                           static_cast<uint32_t>(item.instructions.size()),
                                           static_cast<uint32_t>(item.message.size())}));
      Append(out, std::as_bytes(std::span(item.instructions)));
      Append(out, TextBytes(item.message));
    });
  }
}

// The last word of the file.
void SetChecksum(Bytes& rec) {
  const size_t at = rec.size() - sizeof(uint32_t);
  const auto checksum =
      static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(rec.data()), at));
  std::memcpy(&rec[at], &checksum, sizeof checksum);
}

}  // namespace

std::string_view RecSignature() { return TRIV2PROF_SIGNATURE; }

Bytes EncodeRec(const Profile& profile) {
  Bytes out;
  Append(out, BytesOf(HeadOf(profile)));
  for (const Record& record : profile.records) AppendRecord(out, profile, record);
  AppendSections(out, profile);
  AppendFindings(out, profile);
  out.resize(out.size() + sizeof(uint32_t));
  SetChecksum(out);
  return out;
}

size_t RequestOffset(const Profile& profile) {
  size_t offset = sizeof(T2PF_HEAD) + sizeof(triv2prof_section);
  for (const Record& record : profile.records) {
    offset += Computes(record.block) ? sizeof(T2PF_DUMP_NNA) : sizeof(T2PF_DUMP_DMA);
  }
  return offset;
}

void StampRec(Bytes& rec, size_t request_at, uint32_t device, int32_t req_id) {
  const triv2prof_request request{device, req_id};
  static_assert(kRecStampBytes == sizeof request + sizeof(uint32_t));
  std::memcpy(&rec[request_at], &request, sizeof request);
  SetChecksum(rec);
}

}  // namespace trinity::profile
