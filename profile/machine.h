// The hardware that a profile's cycles were estimated for. docs/timing.md describes each figure.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace trinity::profile {

// Plain data, so that it can be sent to a worker as it is.
struct Machine {
  char name[32] = {};
  uint32_t clock_mhz = 0;
  uint32_t mac_rows = 0;     // input channels that the MAC array takes in one cycle
  uint32_t mac_columns = 0;  // output channels that it adds to in one cycle
  uint32_t dsp_lanes = 0;
  uint32_t sram_bytes = 0;            // the accelerator's on-chip memory
  uint32_t dspm_bytes = 0;            // the DSP's
  uint32_t dram_bytes_per_cycle = 0;  // in each direction
  uint32_t dma_latency_cycles = 0;
  uint32_t setup_cycles = 0;
  // Not a choice: 1 in every new profile, and 0 in a stored one whose estimate kept no tensor on
  // the chip.
  uint32_t plan_memory = 0;

  uint64_t PeakMacsPerCycle() const { return uint64_t{mac_rows} * mac_columns; }
  double Microseconds(int64_t cycles) const { return static_cast<double>(cycles) / clock_mhz; }

  bool operator==(const Machine&) const = default;
};

// A figure's key in a description file, and its range.
struct MachineFigure {
  std::string_view key;
  uint32_t Machine::* member;
  uint32_t least;
  uint32_t most;
};

inline constexpr std::array kMachineFigures{
    MachineFigure{"clock_mhz", &Machine::clock_mhz, 1, 100'000},
    MachineFigure{"mac_rows", &Machine::mac_rows, 1, 4096},
    MachineFigure{"mac_columns", &Machine::mac_columns, 1, 4096},
    MachineFigure{"dsp_lanes", &Machine::dsp_lanes, 1, 4096},
    MachineFigure{"sram_bytes", &Machine::sram_bytes, 1024, 1U << 31},
    MachineFigure{"dspm_bytes", &Machine::dspm_bytes, 1024, 1U << 31},
    MachineFigure{"dram_bytes_per_cycle", &Machine::dram_bytes_per_cycle, 1, 65'536},
    MachineFigure{"dma_latency_cycles", &Machine::dma_latency_cycles, 0, 1'000'000},
    MachineFigure{"setup_cycles", &Machine::setup_cycles, 0, 1'000'000},
    MachineFigure{"plan_memory", &Machine::plan_memory, 0, 1},
};

// Fails with EINVAL, and names the figure, if one is out of its range.
Status CheckMachine(const Machine& machine);

// `base` with the figures that a description file sets. Errors name the file and the key.
Result<Machine> ReadMachineFile(const std::string& path, Machine base);

}  // namespace trinity::profile
