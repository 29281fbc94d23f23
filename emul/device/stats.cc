#include "emul/device/stats.h"

#include <algorithm>
#include <csignal>

#include "base/text.h"

namespace trinity::emul {
namespace {

uint32_t WholeMilliseconds(Clock::duration span) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(span).count();
}

// An event that has not happened counts as happening now.
trinity_ioctl_stat_req DescribeRequest(const RequestRecord& record, Clock::time_point now) {
  const Clock::time_point ended = record.ended.value_or(now);
  const Clock::time_point dispatched = record.dispatched.value_or(ended);
  const bool high = record.priority == TRINITY_REQ_PRIORITY_HIGH;
  return {.req_id = record.req_id,
          .model_id = record.model_id,
          .priority = record.priority,
          .status = record.status,
          .sched_time = high ? 0 : WholeMilliseconds(dispatched - record.queued),
          .infer_time = WholeMilliseconds(ended - dispatched)};
}

}  // namespace

uint32_t Stats::App::CountActive() const {
  return std::ranges::count_if(requests, &RequestRecord::active);
}

bool Stats::App::DropOldestEnded() {
  const auto oldest = std::ranges::find(requests, false, &RequestRecord::active);
  if (oldest == requests.end()) return false;
  requests.erase(oldest);
  return true;
}

trinity_ioctl_stat_app Stats::App::Describe() const {
  trinity_ioctl_stat_app stat{.app_id = who.app_id,
                              .status = status,
                              .num_total_reqs = static_cast<uint32_t>(requests.size()),
                              .num_active_reqs = CountActive(),
                              .total_alloc_mem = allocated,
                              .total_freed_mem = freed};
  SetField(stat.name, who.name);
  return stat;
}

void Stats::NoteOpen(const Identity& who) { SetStatus(who, TRINITY_APP_STATUS_STARTED); }
void Stats::NoteClose(const Identity& who) { SetStatus(who, TRINITY_APP_STATUS_TERMINATED); }

void Stats::SetStatus(const Identity& who, trinity_app_status status) {
  for (App& app : apps_) {
    if (app.Is(who)) app.status = status;
  }
}

void Stats::NoteAllocation(const Identity& who, uint64_t bytes) {
  if (App* app = Enrol(who)) app->allocated += bytes;
}

void Stats::NoteDeallocation(const Identity& who, uint64_t bytes) {
  if (App* app = Enrol(who)) app->freed += bytes;
}

Stats::App* Stats::Enrol(const Identity& who) {
  for (App& app : apps_) {
    if (app.Is(who)) return &app;
  }
  if (apps_.size() >= kMaxApps) PurgeTerminatedApps(nullptr);
  return apps_.size() < kMaxApps || makes_room_ ? &apps_.emplace_back(App{who}) : nullptr;
}

// A child that used its parent's descriptor closes nothing when it exits.
void Stats::MarkDeadApps() {
  for (App& app : apps_) {
    if (kill(app.who.pid, 0) != 0 && errno == ESRCH) app.status = TRINITY_APP_STATUS_TERMINATED;
  }
}

void Stats::PurgeTerminatedApps(const App* spared) {
  MarkDeadApps();
  apps_.remove_if([&](const App& app) {
    return app.status == TRINITY_APP_STATUS_TERMINATED && &app != spared && app.CountActive() == 0;
  });
}

size_t Stats::CountRequests() const {
  size_t count = 0;
  for (const App& app : apps_) count += app.requests.size();
  return count;
}

bool Stats::MakeRoomForRequest(const Identity& who) {
  App* app = Enrol(who);
  if (app == nullptr) return false;
  while (app->requests.size() >= kMaxRequestsPerApp && app->DropOldestEnded()) {
  }
  if (CountRequests() >= kMaxRequests) PurgeTerminatedApps(app);
  if (!makes_room_) return CountRequests() < kMaxRequests;
  // Records are taken from the application with most, so a busy one cannot push out a quiet one's.
  const auto ended = [](const App& each) { return each.requests.size() - each.CountActive(); };
  while (CountRequests() >= kMaxRequests) {
    App& richest = *std::ranges::max_element(apps_, {}, ended);
    if (ended(richest) <= 1) break;
    richest.DropOldestEnded();
  }
  return true;
}

RequestRecord* Stats::AddRequest(const Identity& who, RequestRecord record) {
  if (!MakeRoomForRequest(who)) return nullptr;
  App& app = *Enrol(who);
  ++app.num_sent;
  return &app.requests.emplace_back(std::move(record));
}

trinity_ioctl_stat_app Stats::Describe(const Identity& who) const {
  for (const App& app : apps_) {
    if (app.Is(who)) return app.Describe();
  }
  return App{who, TRINITY_APP_STATUS_PENDING}.Describe();
}

void Stats::ListApps(trinity_ioctl_stat_apps& list) const {
  list.num_apps = 0;
  for (const App& app : apps_) {
    if (list.num_apps < TRINITY_APP_STAT_MAX) list.stat[list.num_apps++] = app.Describe();
  }
}

void Stats::ListRequests(const Identity& reader, trinity_ioctl_stat_reqs& list) const {
  if (list.app_id == 0) list.app_id = reader.app_id;
  list.num_reqs = 0;
  // Processes in different namespaces can have the same id; a reader that names its own gets its
  // own.
  const auto app = std::ranges::find_if(apps_, [&](const App& each) {
    if (list.app_id == reader.app_id) return each.Is(reader);
    return each.who.app_id == list.app_id && reader.MaySee(each.who.uid);
  });
  if (app == apps_.end()) return;
  for (const RequestRecord& record : app->requests) {
    if (list.num_reqs == TRINITY_REQ_STAT_MAX) break;
    list.stat[list.num_reqs++] = DescribeRequest(record, clock_.Now());
  }
}

void Stats::ListNewest(const Identity& reader, trinity_emul_activity& activity) {
  MarkDeadApps();
  std::vector<std::pair<const RequestRecord*, pid_t>> visible;
  for (auto app = apps_.rbegin(); app != apps_.rend(); ++app) {
    if (activity.num_apps < TRINITY_EMUL_LIST_MAX) {
      activity.apps[activity.num_apps] = app->Describe();
      activity.apps[activity.num_apps++].num_total_reqs = app->num_sent;
    }
    if (!reader.MaySee(app->who.uid)) continue;
    for (const RequestRecord& record : app->requests) {
      visible.emplace_back(&record, app->who.app_id);
    }
  }
  std::ranges::sort(visible, std::greater(), [](const auto& item) {
    return std::pair(item.first->active(), item.first->queued);
  });
  visible.resize(std::min<size_t>(visible.size(), TRINITY_EMUL_LIST_MAX));
  for (const auto& [record, app_id] : visible) {
    activity.reqs[activity.num_reqs++] = {app_id, DescribeRequest(*record, clock_.Now())};
  }
}

}  // namespace trinity::emul
