#include "profile/trace/trace_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace trinity::profile {
namespace {

// Above any process id, which Linux keeps to 2^22.
constexpr int64_t kFirstDeviceGroup = 10'000'000;
constexpr int64_t kLanesPerDevice = 100;

std::string Literal(int64_t number) { return std::to_string(number); }

std::string Literal(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Perfetto truncates the double that it reads to nanoseconds. Without the extra digit it could lose
// one, see slices that touch as overlapping, and drop them.
std::string Microseconds(int64_t nanoseconds) {
  return fmt::format("{}.{:03}1", nanoseconds / 1000, nanoseconds % 1000);
}

}  // namespace

Result<TraceFile> TraceFile::Create(const std::string& path) {
  File file(fopen(path.c_str(), "we"), fclose);
  if (!file) return FailErrno("cannot write the trace {}", path);
  TraceFile trace(path, std::move(file));
  trace.Write(R"({"displayTimeUnit":"ns","traceEvents":[)");
  // A full disk should show now, and not when a long run is over.
  if (fflush(trace.file_.get()) != 0) return FailErrno("cannot write the trace {}", path);
  return trace;
}

void TraceFile::NameGroup(int64_t group, std::string_view name) {
  if (!named_.emplace(group, kGroupItself).second) return;
  Add('M', {group, group}, "process_name", "", {{"name", name}});
}

void TraceFile::NameTrack(Track track, std::string_view name) {
  if (!named_.emplace(track.group, track.lane).second) return;
  Add('M', track, "thread_name", "", {{"name", name}});
}

void TraceFile::AddSlice(Track track, std::string_view name, Interval interval, Details details) {
  Add('X', track, name,
      fmt::format(R"("ts":{},"dur":{},)", Microseconds(interval.start),
                  Microseconds(interval.end - interval.start)),
      details);
}

void TraceFile::AddLooseSlice(Track track, std::string_view name, Interval interval,
                              Details details) {
  const std::string id = fmt::format(R"("cat":"triv2","id2":{{"local":"{:#x}"}})", num_events_);
  Add('b', track, name, fmt::format(R"({},"ts":{},)", id, Microseconds(interval.start)), details);
  Add('e', track, name, fmt::format(R"({},"ts":{},)", id, Microseconds(interval.end)), {});
}

Track TraceFile::DeviceTrack(uint32_t device, int64_t lane, std::string_view name) {
  const int64_t group = kFirstDeviceGroup + device * kLanesPerDevice;
  NameGroup(group, fmt::format("device {} (cycles are estimates)", device));
  const Track track{group, group + lane};
  NameTrack(track, name);
  return track;
}

void TraceFile::AddRecords(const Profile& profile, CycleRange cycles, Interval interval) {
  const auto time_of = [&](int64_t cycle) {
    const __int128 done = std::min(std::max(cycle, cycles.first), cycles.end) - cycles.first;
    const __int128 scaled = done * (interval.end - interval.start);
    return interval.start +
           static_cast<int64_t>(scaled / std::max<int64_t>(cycles.end - cycles.first, 1));
  };
  std::array<Track, kBlocks.size()> tracks;
  for (const Block block : kBlocks) {
    const auto lane = static_cast<int64_t>(IndexOf(block)) + 1;
    tracks[IndexOf(block)] = DeviceTrack(profile.device, lane, BlockName(block));
  }
  for (const Record& record : profile.records) {
    const bool is_earlier = cycles.first > 0 && record.end <= cycles.first;
    const bool is_later = cycles.end < profile.total_cycles && record.start >= cycles.end;
    if (is_earlier || is_later) continue;
    const uint32_t layer = profile.instructions[record.instruction].layer;
    AddSlice(tracks[IndexOf(record.block)], profile.NameOf(record),
             {time_of(record.start), time_of(record.end)},
             {{"layer", layer == kNoLayer ? std::string_view() : profile.layers[layer]},
              {"instruction", record.instruction},
              {"req_id", profile.req_id},
              {"start_cycle", record.start},
              {"cycles", record.cycles()},
              {"macs", static_cast<int64_t>(record.macs)},
              {"dram_bytes", static_cast<int64_t>(record.dram_bytes)}});
  }
}

Status TraceFile::Close() {
  Write("\n]}\n");
  if (fclose(file_.release()) != 0 && write_error_ == 0) write_error_ = errno;
  errno = write_error_;
  if (write_error_ != 0) return FailErrno("cannot write the trace {}", path_);
  return {};
}

void TraceFile::Add(char phase, Track track, std::string_view name, std::string_view more,
                    Details details) {
  std::string members;
  for (const Detail& detail : details) {
    members += fmt::format(R"({}"{}":{})", members.empty() ? "" : ",", detail.name,
                           std::visit([](auto value) { return Literal(value); }, detail.value));
  }
  Write(num_events_++ == 0 ? "\n" : ",\n");
  Write(fmt::format(R"({{"ph":"{}","pid":{},"tid":{},"name":{},{}"args":{{{}}}}})", phase,
                    track.group, track.lane, Literal(name), more, members));
}

void TraceFile::Write(std::string_view text) {
  if (write_error_ == 0 && fwrite(text.data(), 1, text.size(), file_.get()) != text.size()) {
    write_error_ = errno;
  }
}

}  // namespace trinity::profile
