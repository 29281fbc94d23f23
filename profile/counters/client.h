// The client's side of the counter ioctls.
#pragma once

#include <misc/trinity_emul_counters.h>

#include <span>

#include "ioctl/device_node.h"

namespace trinity::profile {

// The whole directory, with each counter's status and value.
Result<std::vector<trinity_emul_counter_info>> ListCounters(const DeviceNode& node);

// The global ids of what `words` name: counters, categories, back ends, ids, or "all".
Result<std::vector<uint32_t>> ResolveCounters(std::span<const trinity_emul_counter_info> directory,
                                              std::span<const std::string> words);

// With no ids, or a period of 0, this ends the sampling.
Status SelectCounters(const DeviceNode& node, std::span<const uint32_t> global_ids,
                      uint32_t period_us);

// Samples of one selection, with no gap between them.
struct SampleBatch {
  std::vector<uint32_t> global_ids;  // empty if nothing is selected
  uint32_t period_us = 0;
  uint64_t dropped = 0;  // overwritten before they were read, just before `first`
  uint64_t first = 0;    // a sample's number is its time since the selection, in periods
  std::vector<std::vector<uint64_t>> samples;
};

// Follows a device's ring. Readers do not disturb each other.
class SampleReader {
 public:
  enum class From { kOldest, kNow };
  explicit SampleReader(From from) : cursor_(from == From::kNow ? UINT64_MAX : 0) {}

  // Some of the samples that have not been read yet. It never waits.
  Result<SampleBatch> Read(const DeviceNode& node);

 private:
  uint64_t cursor_;
  uint64_t start_ns_ = 0;
};

}  // namespace trinity::profile
