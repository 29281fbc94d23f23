// What one request did, cycle by cycle.
//
// The chip has two engines, the neural accelerator (NNA) and the DSP, and each has one DMA block
// that fills its on-chip memory and one that drains it. An instruction of the program shows up as
// several records on these six blocks, and a layer of the network as one or more instructions.
#pragma once

#include <misc/trinity.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/machine.h"

namespace trinity::profile {

inline constexpr size_t kMaxRecords = 65536;
// No record has more cycles, bytes or MACs than this, so no sum over a profile can overflow.
inline constexpr uint64_t kMaxQuantity = uint64_t{1} << 46;
inline constexpr size_t kMaxLayerNameBytes = 1024;
inline constexpr size_t kMaxAdvice = 64;
inline constexpr uint32_t kNoLayer = UINT32_MAX;

enum class Block : uint8_t { kNna, kNnaDmaIn, kNnaDmaOut, kDsp, kDspDmaIn, kDspDmaOut };
inline constexpr std::array kBlocks{Block::kNna, Block::kNnaDmaIn, Block::kNnaDmaOut,
                                    Block::kDsp, Block::kDspDmaIn, Block::kDspDmaOut};

constexpr size_t IndexOf(Block block) { return static_cast<size_t>(block); }
constexpr bool Loads(Block block) { return block == Block::kNnaDmaIn || block == Block::kDspDmaIn; }
constexpr bool Computes(Block block) { return block == Block::kNna || block == Block::kDsp; }

// "nna_dma_in", and so on.
std::string_view BlockName(Block block);

// The driver's name for the transfers of a DMA block, such as "ADMA_IN".
std::string_view TransferName(Block block);

struct Record {
  Block block = Block::kNna;
  uint32_t instruction = 0;  // an index into Profile::instructions
  int64_t start = 0;
  int64_t end = 0;
  uint64_t dram_bytes = 0;  // read by a load, written by a store
  uint64_t sram_bytes = 0;  // written by a load, read by a store
  uint64_t macs = 0;

  int64_t cycles() const { return end - start; }
  bool operator==(const Record&) const = default;
};

struct Instruction {
  std::string name;  // such as CONV_I8
  uint32_t opcode = 0;
  uint32_t layer = kNoLayer;               // an index into Profile::layers
  uint32_t tiles = 1;                      // the pieces that on-chip memory forces it into
  std::array<uint32_t, 4> output_shape{};  // N, H, W, C; zeros if not known

  bool operator==(const Instruction&) const = default;
};

// Sums over records. Plain data, so that a worker can send it as it is.
struct Totals {
  std::array<uint64_t, kBlocks.size()> active_cycles{};
  uint64_t macs = 0;
  uint64_t dram_read = 0;
  uint64_t dram_write = 0;
  uint64_t sram_read = 0;
  uint64_t sram_write = 0;

  void Add(const Record& record);
  bool operator==(const Totals&) const = default;
};

// The most that a request has in each memory at one time.
struct MemoryPeaks {
  uint64_t sram_bytes = 0;
  uint64_t dspm_bytes = 0;
  uint64_t dram_bytes = 0;

  bool operator==(const MemoryPeaks&) const = default;
};

// A change to the model that would make it faster.
struct Advice {
  std::vector<uint32_t> instructions;  // where to make it
  std::string message;                 // the cause and the change; it may quote the user's text
  uint64_t cycles_saved = 0;

  bool operator==(const Advice&) const = default;
};

struct Profile {
  int64_t total_cycles = 0;
  std::vector<Record> records;  // in the order of issue
  std::vector<Instruction> instructions;
  std::vector<std::string> layers;  // the user's text, in any encoding
  std::optional<Machine> machine;   // none if the cycles are not from our timing model
  uint32_t device = 0;
  int32_t req_id = 0;
  // Input and output, where a simulator states them itself. Ours are the sums of the records.
  std::optional<std::array<uint64_t, 2>> stated_footprints;
  std::optional<MemoryPeaks> peaks;
  std::vector<Advice> advice;  // the largest saving first

  Totals Sum() const;
  int64_t InputFootprint() const;
  int64_t OutputFootprint() const;

  // The instruction's name for a computation, and the transfer's for the rest.
  std::string_view NameOf(const Record& record) const;

  bool operator==(const Profile&) const = default;
};

// What GET_PROFILE_BUFF serves: one entry for each record, with its instruction as `prog_seq`.
std::vector<triv2_op_profile> ToOpProfiles(const Profile& profile);

}  // namespace trinity::profile
