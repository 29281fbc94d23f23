// A timeline in the Trace Event JSON format, which Perfetto opens. It is written as it grows.
#pragma once

#include <cstdio>
#include <initializer_list>
#include <memory>
#include <set>
#include <string>
#include <variant>

#include "base/result.h"
#include "profile/profile.h"

namespace trinity::profile {

// Nanoseconds from the start of the trace.
struct Interval {
  int64_t start = 0;
  int64_t end = 0;
};

// Some of a run's cycles.
struct CycleRange {
  int64_t first = 0;
  int64_t end = 0;
};

// Viewers show tracks as the threads of processes.
struct Track {
  int64_t group = 0;
  int64_t lane = 0;
};

struct Detail {
  std::string_view name;
  std::variant<int64_t, std::string_view> value;
};
using Details = std::initializer_list<Detail>;

class TraceFile {
 public:
  static Result<TraceFile> Create(const std::string& path);

  // The first name that a group or a track is given stays.
  void NameGroup(int64_t group, std::string_view name);
  void NameTrack(Track track, std::string_view name);

  // The slices of one track must nest.
  void AddSlice(Track track, std::string_view name, Interval interval, Details details);
  // May overlap anything; the viewer finds it a place in the track's group.
  void AddLooseSlice(Track track, std::string_view name, Interval interval, Details details);

  // A track of a device, with its group named.
  Track DeviceTrack(uint32_t device, int64_t lane, std::string_view name);
  // Adds a request's records to its device's blocks, with its cycles spread over `interval`.
  void AddRecords(const Profile& profile, Interval interval) {
    AddRecords(profile, {0, profile.total_cycles}, interval);
  }
  // The same for a part of its cycles. A record that reaches past them is cut.
  void AddRecords(const Profile& profile, CycleRange cycles, Interval interval);

  // Reports any write that has failed. Nothing may be added afterwards.
  Status Close();

 private:
  static constexpr int64_t kGroupItself = -1;
  using File = std::unique_ptr<FILE, int (*)(FILE*)>;

  TraceFile(std::string path, File file) : path_(std::move(path)), file_(std::move(file)) {}
  void Add(char phase, Track track, std::string_view name, std::string_view more, Details details);
  void Write(std::string_view text);

  std::string path_;
  File file_;
  int write_error_ = 0;
  uint64_t num_events_ = 0;
  std::set<std::pair<int64_t, int64_t>> named_;
};

}  // namespace trinity::profile
