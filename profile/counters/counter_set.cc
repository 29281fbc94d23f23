#include "profile/counters/counter_set.h"

#include <algorithm>

#include "base/text.h"

namespace trinity::profile {
namespace {

constexpr uint64_t kNsPerUs = 1000;

}  // namespace

std::span<uint64_t> CounterSet::Change() {
  if (!sampler_.selected().empty()) sampler_.CatchUp(now_ns_(), values_);
  return values_;
}

trinity_emul_counter_status CounterSet::StatusOf(size_t index) const {
  const Counter& counter = directory_.counters()[index];
  const bool enabled = std::ranges::count(sampler_.selected(), index) != 0;
  trinity_emul_counter_status status{
      .local_id = counter.local_id,
      .global_id = counter.global_id,
      .enabled = enabled,
      .period_us = enabled ? static_cast<uint32_t>(sampler_.period_ns() / kNsPerUs) : 0,
      .value = values_[index]};
  SetField(status.backend, counter.backend);
  return status;
}

Status CounterSet::Describe(trinity_emul_counter_info& info) const {
  const size_t index = info.index;
  if (index >= directory_.counters().size()) {
    return Fail(ENOENT, "the device has {} counters", directory_.counters().size());
  }
  const Counter& counter = directory_.counters()[index];
  info.num_counters = static_cast<uint32_t>(directory_.counters().size());
  info.gauge = counter.gauge;
  info.status = StatusOf(index);
  SetField(info.category, counter.category);
  SetField(info.name, counter.name);
  SetField(info.unit, counter.unit);
  SetField(info.description, counter.description);
  return {};
}

Status CounterSet::Select(const trinity_emul_counter_selection& selection) {
  if (selection.num_counters == 0 || selection.period_us == 0) {
    sampler_ = {};
    return {};
  }
  if (selection.num_counters > TRINITY_EMUL_COUNTERS_MAX) {
    return Fail(EINVAL, "at most {} counters can be selected", TRINITY_EMUL_COUNTERS_MAX);
  }
  if (selection.period_us < TRINITY_EMUL_PERIOD_MIN_US) {
    return Fail(EINVAL, "the shortest period is {} microseconds", TRINITY_EMUL_PERIOD_MIN_US);
  }
  std::vector<size_t> indices;
  for (uint32_t i = 0; i < selection.num_counters; ++i) {
    const size_t index = TRY(directory_.FindGlobal(selection.global_ids[i]));
    if (std::ranges::count(indices, index) == 0) indices.push_back(index);
  }
  sampler_ = Sampler(std::move(indices), selection.period_us * kNsPerUs, now_ns_());
  return {};
}

Status CounterSet::GetStatus(trinity_emul_counter_status& status) const {
  const std::string_view backend = FieldText(status.backend);
  status = StatusOf(TRY(backend.empty() ? directory_.FindGlobal(status.global_id)
                                        : directory_.FindLocal(backend, status.local_id)));
  return {};
}

Status CounterSet::ListActive(trinity_emul_active_counters& active) const {
  const std::string_view backend = FieldText(active.backend);
  const std::vector<Counter>& counters = directory_.counters();
  if (!backend.empty() && std::ranges::count(counters, backend, &Counter::backend) == 0) {
    return Fail(ENOENT, "this device has no back end {}", backend);
  }
  active.num_counters = 0;
  for (const size_t index : sampler_.selected()) {
    if (backend.empty() || counters[index].backend == backend) {
      active.counters[active.num_counters++] = StatusOf(index);
    }
  }
  return {};
}

void CounterSet::Read(trinity_emul_counter_samples& samples) {
  Change();
  // A cursor into an earlier selection means nothing in this one.
  const bool stale = samples.start_ns != 0 && samples.start_ns != sampler_.start_ns();
  const uint64_t wanted = stale ? 0 : std::min<uint64_t>(samples.cursor, sampler_.next());
  const uint64_t first = std::max(wanted, sampler_.oldest());
  samples = {.cursor = first,
             .start_ns = sampler_.start_ns(),
             .dropped = first - wanted,
             .selection = {.period_us = static_cast<uint32_t>(sampler_.period_ns() / kNsPerUs)}};
  for (const size_t index : sampler_.selected()) {
    samples.selection.global_ids[samples.selection.num_counters++] =
        directory_.counters()[index].global_id;
  }
  size_t used = 0;
  while (samples.cursor < sampler_.next() &&
         used + sampler_.selected().size() <= TRINITY_EMUL_SAMPLE_VALUES_MAX) {
    for (const uint64_t value : sampler_.Sample(samples.cursor++)) samples.values[used++] = value;
    ++samples.num_samples;
  }
}

}  // namespace trinity::profile
