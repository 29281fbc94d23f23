// A run and its outcome, as the device, the runner and a worker all speak of them.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/unique_fd.h"
#include "emul/survey.h"
#include "ioctl/device.h"
#include "profile/profile.h"

namespace trinity::emul {

// Where a paused run carries on, which may be on another worker.
struct Checkpoint {
  uint32_t instruction = 0;
  std::array<std::byte, 320> memo{};  // the back end's own; the device keeps it unread
};

// All of a run but its memory. It can be copied to a worker as it is.
struct RunTerms {
  FileId file{};
  uid_t uid = 0;
  int32_t req_id = 0;
  bool corrupt = false;          // a fault rule wants its output spoilt
  bool is_survey = false;        // the program is to be described, and not run
  bool skips_computing = false;  // only its profile is wanted, and no buffer may change
  profile::Machine machine;      // for the timing model
  Checkpoint from;

  // The chip's time for `cycles`, clamped because a back end may report any number.
  std::chrono::nanoseconds TimeFor(int64_t cycles) const {
    constexpr double kLongest = std::chrono::nanoseconds(std::chrono::days(1)).count();
    const double time = static_cast<double>(cycles) * 1000 / machine.clock_mhz;
    return std::chrono::nanoseconds(static_cast<int64_t>(std::clamp(time, 0.0, kLongest)));
  }
};

// The device knows a run's memory as Regions, and a worker as bytes.
template <class Memory>
struct Run {
  RunTerms terms;
  Memory program;
  Memory metadata;           // may be empty
  Memory extended_metadata;  // may be empty
  std::vector<Memory> segments;
};

// The device's own buffers are memfds. A dma-buf comes from another driver, such as a camera's.
enum class BufferKind : uint32_t { kMemfd, kDmaBuf, kReadOnlyDmaBuf };

// A reference to a buffer, which keeps its memory alive.
struct Buffer {
  uint64_t id;
  uint64_t size;
  UniqueFd fd;
  BufferKind kind = BufferKind::kMemfd;
};

// A range that has been checked to lie inside its buffer.
struct Region {
  std::shared_ptr<const Buffer> buffer;
  uint64_t offset = 0;
  uint64_t size = 0;
};

// The totals of a profile, which a worker can send as they are.
struct ProfileSummary {
  int64_t total_cycles = 0;
  int64_t input_footprint = 0;
  int64_t output_footprint = 0;
  profile::Totals totals;
};

// A profile as a worker gave it. Runs of one program usually share one.
struct RunProfile {
  ProfileSummary summary;
  Bytes records;            // triv2_op_profile, which the device serves and never parses
  Bytes rec;                // its .rec file, with the request and the checksum left blank
  uint64_t request_at = 0;  // the offset in `rec` of the request's section
};

// The .rec file of one request, for as long as this object lasts.
class ProfileFile {
 public:
  virtual ~ProfileFile() = default;

  // Calls back once the file has been written; with "" if it could not be, or was replaced.
  virtual void FindPath(std::function<void(const std::string&)> then) = 0;
};

// The ways in which a run that was handed to a Runner can come back.
namespace outcome {

struct Finished {
  std::shared_ptr<const RunProfile> profile;
  std::shared_ptr<ProfileFile> file;  // null if none was wanted
};

struct Paused {
  Checkpoint at;
};

// The answer to RunTerms::is_survey.
struct Surveyed {
  std::shared_ptr<const Survey> survey;
};

// The run is at fault: its program is invalid, for example, or leaves its segments.
struct Refused {
  std::string reason;
};

// The worker is at fault: it crashed, could not be started, or broke the protocol.
struct WorkerFailed {
  std::string reason;
};

}  // namespace outcome

using Outcome = std::variant<outcome::Finished, outcome::Paused, outcome::Surveyed,
                             outcome::Refused, outcome::WorkerFailed>;

// Why a run came back without what was asked for.
inline std::string ReasonOf(const Outcome& outcome) {
  if (const auto* refused = std::get_if<outcome::Refused>(&outcome)) return refused->reason;
  if (const auto* failed = std::get_if<outcome::WorkerFailed>(&outcome)) return failed->reason;
  return "the back end's worker gave an answer that was not asked for";
}

}  // namespace trinity::emul
