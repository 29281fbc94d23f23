// Sums up one device's requests by the chip's clock, in memory that does not grow with their
// number.
#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "profile/timing/device_timing.h"
#include "profile/timing/histogram.h"

namespace trinity::profile {

// Models of one name count as one, unless their sizes show that they differ.
struct ModelKey {
  std::string name;
  uint64_t file_bytes = 0;

  bool operator==(const ModelKey&) const = default;
};

class TimingLog {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // Any further models share one more row.
  static constexpr size_t kMaxModels = 64;
  static constexpr size_t kMaxTurns = 2000;
  static constexpr size_t kMaxPeriods = 256;

  // What the log needs to remember of a request in flight. The caller keeps it.
  struct Entry {
    size_t model = 0;
    int32_t req_id = 0;
    std::optional<Time> arrived;  // none before it arrives and after it has ended
    Time queued;                  // for its present turn
    std::optional<Time> started;  // that turn
    Duration ran{};
  };

  Entry NewEntry(const ModelKey& key, int32_t req_id);

  // The times of these must never go back. An entry may arrive again after it has ended.
  void NoteArrived(Entry& entry, Time time);
  void NoteTurnStarted(Entry& entry, Time time);
  void NoteTurnPaused(Entry& entry, Time time);
  // Does nothing if it has ended already.
  void NoteEnded(Entry& entry, RequestOutcome outcome, Time time);

  void NoteLateCall(Duration lateness);

  DeviceTiming Sum() const;

 private:
  struct Model {
    ModelKey key;
    ModelTiming timing;
    Histogram latencies;
    Histogram waits;
    int64_t waiting = 0;  // how many of its requests are waiting now
    Time first_finish;
    Time last_finish;
  };

  size_t IndexOf(const ModelKey& key);
  void PassTo(Time time);
  void AddBusyTime(ModelTiming& model, Duration from, Duration to) const;
  void EndTurn(Entry& entry, std::optional<RequestOutcome> outcome);

  std::vector<Model> models_;
  std::optional<size_t> running_;  // a model
  std::optional<Time> origin_;
  Time now_;
  DeviceTiming totals_{.period = std::chrono::microseconds(100)};

  std::deque<TimedTurn> latest_turns_;
  Duration worst_latency_{};
  uint64_t turns_since_worst_ = 0;
  // `latest_turns_` as it was when the worst request was in the middle of it.
  std::vector<TimedTurn> turns_around_worst_;
};

}  // namespace trinity::profile
