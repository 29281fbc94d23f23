// The hardware that a profile's cycles were estimated for. docs/timing.md describes each figure.
#pragma once

#include <cstdint>
#include <string>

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

  uint64_t PeakMacsPerCycle() const { return uint64_t{mac_rows} * mac_columns; }
  double Microseconds(int64_t cycles) const { return static_cast<double>(cycles) / clock_mhz; }

  bool operator==(const Machine&) const = default;
};

// Fails with EINVAL, and names the figure, if one is out of its range.
Status CheckMachine(const Machine& machine);

// `base` with the figures that a description file sets. Errors name the file and the key.
Result<Machine> ReadMachineFile(const std::string& path, Machine base);

}  // namespace trinity::profile
