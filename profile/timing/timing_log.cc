#include "profile/timing/timing_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace trinity::profile {
namespace {

void JoinPairs(std::vector<Duration>& periods) {
  std::vector<Duration> joined((periods.size() + 1) / 2);
  for (size_t i = 0; i < periods.size(); ++i) joined[i / 2] += periods[i];
  periods = std::move(joined);
}

}  // namespace

size_t TimingLog::IndexOf(const ModelKey& key) {
  const auto known = std::ranges::find(models_, key, &Model::key);
  if (known != models_.end()) return known - models_.begin();
  if (models_.size() > kMaxModels) return kMaxModels;
  const std::string stem = models_.size() < kMaxModels ? key.name : "other models";
  std::string name = stem;
  const auto has_name = [&](const Model& model) { return model.timing.name == name; };
  for (int count = 2; std::ranges::any_of(models_, has_name); ++count) {
    name = fmt::format("{} ({})", stem, count);
  }
  models_.push_back({key, {.given_name = stem, .name = name}});
  for (Model& model : models_) model.timing.waited_for.resize(models_.size());
  return models_.size() - 1;
}

TimingLog::Entry TimingLog::NewEntry(const ModelKey& key, int32_t req_id) {
  return {.model = IndexOf(key), .req_id = req_id};
}

void TimingLog::PassTo(Time time) {
  if (!origin_) origin_ = now_ = time;
  const Time before = std::exchange(now_, time);
  while (now_ - *origin_ > totals_.period * int64_t{kMaxPeriods}) {
    totals_.period *= 2;
    for (Model& model : models_) JoinPairs(model.timing.busy_by_period);
  }
  if (!running_) return;
  totals_.busy += now_ - before;
  AddBusyTime(models_[*running_].timing, before - *origin_, now_ - *origin_);
  for (Model& model : models_) {
    model.timing.waited_for[*running_] += (now_ - before) * model.waiting;
  }
}

void TimingLog::AddBusyTime(ModelTiming& model, Duration from, Duration to) const {
  while (from < to) {
    const int64_t period = from / totals_.period;
    const Duration until = std::min(to, totals_.period * (period + 1));
    model.busy_by_period.resize(period + 1);
    model.busy_by_period.back() += until - from;
    from = until;
  }
}

void TimingLog::NoteArrived(Entry& entry, Time time) {
  PassTo(time);
  entry.arrived = entry.queued = time;
  entry.ran = {};
  ++models_[entry.model].waiting;
}

void TimingLog::NoteTurnStarted(Entry& entry, Time time) {
  PassTo(time);
  entry.started = time;
  running_ = entry.model;
  --models_[entry.model].waiting;
}

void TimingLog::NoteTurnPaused(Entry& entry, Time time) {
  PassTo(time);
  EndTurn(entry, std::nullopt);
}

// Afterwards the request counts as waiting.
void TimingLog::EndTurn(Entry& entry, std::optional<RequestOutcome> outcome) {
  const Time started = entry.started.value_or(now_);
  if (std::exchange(entry.started, std::nullopt)) {
    running_.reset();
    ++models_[entry.model].waiting;
  }
  entry.ran += now_ - started;
  latest_turns_.push_back({entry.model, entry.req_id, std::exchange(entry.queued, now_) - *origin_,
                           started - *origin_, now_ - *origin_, outcome});
  if (latest_turns_.size() > kMaxTurns) {
    latest_turns_.pop_front();
    totals_.has_all_turns = false;
  }
  if (++turns_since_worst_ >= kMaxTurns / 2 && latest_turns_.size() == kMaxTurns &&
      turns_around_worst_.empty()) {
    turns_around_worst_.assign(latest_turns_.begin(), latest_turns_.end());
  }
}

void TimingLog::NoteEnded(Entry& entry, RequestOutcome outcome, Time time) {
  if (!entry.arrived) return;
  PassTo(time);
  EndTurn(entry, outcome);
  totals_.span = now_ - *origin_;
  const Duration latency = now_ - *std::exchange(entry.arrived, std::nullopt);
  Model& model = models_[entry.model];
  --model.waiting;
  ++model.timing.requests;
  if (outcome == RequestOutcome::kFinished) {
    if (model.timing.finished++ == 0) model.first_finish = now_;
    model.last_finish = now_;
  } else if (outcome == RequestOutcome::kTimedOut) {
    ++model.timing.timeouts;
  } else {
    return;
  }
  model.latencies.Add(latency);
  model.waits.Add(latency - entry.ran);
  if (latency <= worst_latency_) return;
  worst_latency_ = latency;
  turns_since_worst_ = 0;
  turns_around_worst_.clear();
}

void TimingLog::NoteLateCall(Duration lateness) {
  ++totals_.late_calls;
  totals_.worst_lateness = std::max(totals_.worst_lateness, lateness);
}

DeviceTiming TimingLog::Sum() const {
  DeviceTiming device = totals_;
  device.turns = turns_around_worst_;
  if (device.turns.empty()) device.turns.assign(latest_turns_.begin(), latest_turns_.end());
  for (const Model& model : models_) {
    ModelTiming& timing = device.models.emplace_back(model.timing);
    timing.latency = model.latencies.Sum();
    timing.wait = model.waits.Sum();
    const std::chrono::duration<double> time = model.last_finish - model.first_finish;
    if (time.count() > 0) timing.rate_hz = static_cast<double>(timing.finished - 1) / time.count();
  }
  return device;
}

}  // namespace trinity::profile
