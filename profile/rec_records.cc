// This file may use only the names that Samsung's userland is known to use, and may assume no
// member's width, sign or place. Its types differ between its two compilations, so they must not
// reach a template that has external linkage.
#include "profile/rec_records.h"

#include <triv2profile.h>

namespace trinity::profile {
namespace {

template <class T>
Status Peek(ByteView bytes, T& value) {
  if (bytes.size() < sizeof(T)) return Fail(EINVAL, "it is cut short");
  std::memcpy(&value, bytes.data(), sizeof(T));
  return {};
}

template <class T>
Status Take(ByteView& bytes, T& value) {
  TRY(Peek(bytes, value));
  bytes = bytes.subspan(sizeof(T));
  return {};
}

// A negative number becomes a huge one, which the limits then refuse.
uint64_t Wide(auto number) { return static_cast<uint64_t>(number); }

Result<uint64_t> Span(uint64_t start, uint64_t end) {
  if (end < start || end - start > kMaxQuantity) {
    return Fail(EINVAL, "a record runs from {} to {}", start, end);
  }
  return end - start;
}

Result<Block> BlockWithId(uint64_t id) {
  if (id == Wide(TRIV2PROF_BLOCKID_NNA)) return Block::kNna;
  if (id == Wide(TRIV2PROF_BLOCKID_NNA_DMA_IN)) return Block::kNnaDmaIn;
  if (id == Wide(TRIV2PROF_BLOCKID_NNA_DMA_OUT)) return Block::kNnaDmaOut;
  if (id == Wide(TRIV2PROF_BLOCKID_DSP)) return Block::kDsp;
  if (id == Wide(TRIV2PROF_BLOCKID_DSP_DMA_IN)) return Block::kDspDmaIn;
  if (id == Wide(TRIV2PROF_BLOCKID_DSP_DMA_OUT)) return Block::kDspDmaOut;
  return Fail(EINVAL, "a record has the unknown block id {}", id);
}

template <class Dump>
Result<std::string> TakeComputation(ByteView& bytes) {
  Dump dump;
  TRY(Take(bytes, dump));
  const auto* name = reinterpret_cast<const char*>(&dump.op_name[0]);
  return std::string(name, strnlen(name, sizeof(dump.op_name)));
}

Result<std::string> TakeTransfer(ByteView& bytes, Record& record) {
  T2PF_DUMP_DMA dump;
  TRY(Take(bytes, dump));
  const uint64_t source = TRY(Span(Wide(dump.src_addr_start), Wide(dump.src_addr_end)));
  const uint64_t destination = TRY(Span(Wide(dump.dest_addr_start), Wide(dump.dest_addr_end)));
  record.dram_bytes = Loads(record.block) ? source : destination;
  record.sram_bytes = Loads(record.block) ? destination : source;
  return std::string(TransferName(record.block));
}

// Returns the record's name.
Result<std::string> TakeBody(ByteView& bytes, Record& record) {
  if (record.block == Block::kNna) return TakeComputation<T2PF_DUMP_NNA>(bytes);
  if (record.block == Block::kDsp) return TakeComputation<T2PF_DUMP_DSP>(bytes);
  return TakeTransfer(bytes, record);
}

Status TakeRecord(ByteView& bytes, Profile& profile) {
  T2PF_DUMP dump;
  TRY(Peek(bytes, dump));
  TRY(Span(Wide(dump.cycle_start), Wide(dump.cycle_end)));
  if (Wide(dump.cycle_end) > Wide(profile.total_cycles)) {
    return Fail(EINVAL, "a record ends at cycle {}, after the request's {}", Wide(dump.cycle_end),
                profile.total_cycles);
  }
  Record record{.block = TRY(BlockWithId(Wide(dump.block_id))),
                .instruction = static_cast<uint32_t>(profile.records.size()),
                .start = static_cast<int64_t>(dump.cycle_start),
                .end = static_cast<int64_t>(dump.cycle_end)};
  std::string name = TRY(TakeBody(bytes, record));
  profile.instructions.push_back({.name = std::move(name)});
  profile.records.push_back(record);
  return {};
}

Result<size_t> CountRecords(const T2PF_HEAD& head) {
  size_t total = 0;
  for (const uint64_t count :
       {Wide(head.nna.num_of_dump), Wide(head.nna_dma_in.num_of_dump),
        Wide(head.nna_dma_out.num_of_dump), Wide(head.dsp.num_of_dump),
        Wide(head.dsp_dma_in.num_of_dump), Wide(head.dsp_dma_out.num_of_dump)}) {
    if (count > kMaxRecords - total) {
      return Fail(EINVAL, "it claims more than the limit of {} records", kMaxRecords);
    }
    total += count;
  }
  return total;
}

}  // namespace

Result<Profile> TRINITY_READ_RECORDS(ByteView& bytes) {
  T2PF_HEAD head;
  TRY(Take(bytes, head));
  if (Wide(head.fmt_vesion) != Wide(TRIV2PROF_FMT_VER)) {
    return Fail(EINVAL, "its format version is {}, not {}", Wide(head.fmt_vesion),
                Wide(TRIV2PROF_FMT_VER));
  }
  if (Wide(head.total_cycles) > kMaxQuantity * kMaxRecords) {
    return Fail(EINVAL, "it claims {} cycles", Wide(head.total_cycles));
  }
  Profile profile{.total_cycles = static_cast<int64_t>(head.total_cycles)};
  const size_t count = TRY(CountRecords(head));
  for (size_t i = 0; i < count; ++i) TRY(TakeRecord(bytes, profile));
  const std::array footprints{
      Wide(head.nna_dma_in.access_footprint_byte) + Wide(head.dsp_dma_in.access_footprint_byte),
      Wide(head.nna_dma_out.access_footprint_byte) + Wide(head.dsp_dma_out.access_footprint_byte)};
  const Totals totals = profile.Sum();
  if (footprints != std::array{totals.dram_read, totals.dram_write}) {
    profile.stated_footprints = footprints;
  }
  return profile;
}

}  // namespace trinity::profile
