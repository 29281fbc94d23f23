#include "profile/counters/client.h"

#include <algorithm>

#include "base/text.h"

namespace trinity::profile {
namespace {

bool Names(std::string_view word, const trinity_emul_counter_info& counter) {
  return word == "all" || word == FieldText(counter.name) || word == FieldText(counter.category) ||
         word == FieldText(counter.status.backend) ||
         ParseUnsigned(word) == +counter.status.global_id;
}

}  // namespace

Result<std::vector<trinity_emul_counter_info>> ListCounters(const DeviceNode& node) {
  std::vector<trinity_emul_counter_info> counters;
  do {
    counters.push_back({.index = static_cast<uint32_t>(counters.size())});
    TRY(node.Send(ioctls::kEmulCounterInfo, counters.back()));
  } while (counters.size() < counters.back().num_counters);
  return counters;
}

Result<std::vector<uint32_t>> ResolveCounters(std::span<const trinity_emul_counter_info> directory,
                                              std::span<const std::string> words) {
  std::vector<uint32_t> ids;
  for (const std::string& word : words) {
    bool known = false;
    for (const trinity_emul_counter_info& counter : directory) {
      if (!Names(Lowercase(word), counter)) continue;
      known = true;
      const uint32_t id = counter.status.global_id;
      if (std::ranges::count(ids, id) == 0) ids.push_back(id);
    }
    if (!known) {
      return Fail(ENOENT, "'{}' is no counter, category or back end; see `triv2 counters list`",
                  word);
    }
  }
  return ids;
}

Status SelectCounters(const DeviceNode& node, std::span<const uint32_t> global_ids,
                      uint32_t period_us) {
  if (global_ids.size() > TRINITY_EMUL_COUNTERS_MAX) {
    return Fail(EINVAL, "at most {} counters can be selected", TRINITY_EMUL_COUNTERS_MAX);
  }
  if (period_us != 0 && period_us < TRINITY_EMUL_PERIOD_MIN_US) {
    return Fail(EINVAL, "the shortest period is {} microseconds", TRINITY_EMUL_PERIOD_MIN_US);
  }
  trinity_emul_counter_selection selection{.period_us = period_us};
  for (const uint32_t id : global_ids) selection.global_ids[selection.num_counters++] = id;
  auto done = node.Send(ioctls::kEmulCounterSelect, selection);
  if (!done && done.error().code == EPERM) {
    done.error().reason += "; another user has the device open, so this needs root";
  }
  TRY(done);
  return {};
}

Result<SampleBatch> SampleReader::Read(const DeviceNode& node) {
  trinity_emul_counter_samples call{.cursor = cursor_, .start_ns = start_ns_};
  TRY(node.Send(ioctls::kEmulCounterRead, call));
  cursor_ = call.cursor;
  start_ns_ = call.start_ns;
  SampleBatch batch{.period_us = call.selection.period_us,
                    .dropped = call.dropped,
                    .first = call.cursor - call.num_samples};
  const uint32_t width = call.selection.num_counters;
  for (uint32_t i = 0; i < width; ++i) batch.global_ids.push_back(+call.selection.global_ids[i]);
  batch.samples.resize(call.num_samples);
  for (uint32_t i = 0; i < call.num_samples * width; ++i) {
    batch.samples[i / width].push_back(+call.values[i]);
  }
  return batch;
}

}  // namespace trinity::profile
