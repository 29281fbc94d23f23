#include "profile/profile.h"

#include "base/text.h"

namespace trinity::profile {
namespace {

struct BlockFacts {
  std::string_view name;
  std::string_view transfer_name;
  uint32_t transfer_opcode = 0;
};

constexpr std::array<BlockFacts, kBlocks.size()> kFacts{{
    {"nna"},
    {"nna_dma_in", "ADMA_IN", 0x02},
    {"nna_dma_out", "ADMA_OUT", 0x03},
    {"dsp"},
    {"dsp_dma_in", "PDMA_IN", 0x40},
    {"dsp_dma_out", "PDMA_OUT", 0x41},
}};

}  // namespace

std::string_view BlockName(Block block) { return kFacts[IndexOf(block)].name; }

std::string_view TransferName(Block block) { return kFacts[IndexOf(block)].transfer_name; }

void Totals::Add(const Record& record) {
  active_cycles[IndexOf(record.block)] += static_cast<uint64_t>(record.cycles());
  macs += record.macs;
  if (Loads(record.block)) {
    dram_read += record.dram_bytes;
    sram_write += record.sram_bytes;
  } else {
    dram_write += record.dram_bytes;
    sram_read += record.sram_bytes;
  }
}

Totals Profile::Sum() const {
  Totals totals;
  for (const Record& record : records) totals.Add(record);
  return totals;
}

int64_t Profile::InputFootprint() const {
  return static_cast<int64_t>(stated_footprints ? stated_footprints->front() : Sum().dram_read);
}

int64_t Profile::OutputFootprint() const {
  return static_cast<int64_t>(stated_footprints ? stated_footprints->back() : Sum().dram_write);
}

std::string_view Profile::NameOf(const Record& record) const {
  if (Computes(record.block)) return instructions[record.instruction].name;
  return TransferName(record.block);
}

std::vector<triv2_op_profile> ToOpProfiles(const Profile& profile) {
  std::vector<triv2_op_profile> ops(profile.records.size());
  for (size_t i = 0; i < ops.size(); ++i) {
    const Record& record = profile.records[i];
    Totals traffic;
    traffic.Add(record);
    triv2_op_profile& op = ops[i];
    SetField(op.op_name, profile.NameOf(record));
    op.cycles = record.cycles();
    op.dram_read = static_cast<int64_t>(traffic.dram_read);
    op.dram_write = static_cast<int64_t>(traffic.dram_write);
    op.sram_read = static_cast<int64_t>(traffic.sram_read);
    op.sram_write = static_cast<int64_t>(traffic.sram_write);
    op.start_cycles = record.start;
    op.end_cycles = record.end;
    op.opcode = Computes(record.block) ? profile.instructions[record.instruction].opcode
                                       : kFacts[IndexOf(record.block)].transfer_opcode;
    op.prog_seq = record.instruction;
    op.exec_seq = static_cast<int64_t>(i);
  }
  return ops;
}

}  // namespace trinity::profile
