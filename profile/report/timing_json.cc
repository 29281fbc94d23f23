// The timing report as JSON, and as a page whose script draws that JSON.
#include "base/text.h"
#include "profile/report/json_text.h"
#include "profile/report/timing_formats.h"
#include "timing_page.h"

namespace trinity::profile {
namespace {

constexpr int kTimingVersion = 1;

double Us(Duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

Json SpreadJson(const std::optional<Spread>& spread) {
  if (!spread) return {{"median", nullptr}, {"p99", nullptr}, {"max", nullptr}};
  return {{"median", Us(spread->median)}, {"p99", Us(spread->p99)}, {"max", Us(spread->max)}};
}

Json ModelJson(const DeviceTiming& device, const ModelTiming& model) {
  Json waited_for = Json::array();
  for (const size_t other : WaitedFor(model)) {
    waited_for.push_back(
        {{"name", device.models[other].name}, {"total_us", Us(model.waited_for[other])}});
  }
  return {{"name", model.name},
          {"requests", model.requests},
          {"timeouts", model.timeouts},
          {"latency_us", SpreadJson(model.latency)},
          {"wait_us", SpreadJson(model.wait)},
          {"finished", model.finished},
          {"rate_hz", model.rate_hz ? Json(*model.rate_hz) : Json()},
          {"waited_for", waited_for}};
}

Json DeviceJson(const DeviceTiming& device) {
  Json models = Json::array();
  for (const ModelTiming& model : device.models) models.push_back(ModelJson(device, model));
  return {{"load", device.Load()},
          {"late_calls", device.late_calls},
          {"models", models},
          {"span_us", Us(device.span)},
          {"worst_lateness_us", Us(device.worst_lateness)}};
}

// Each turn is [model, req_id, queued, started, ended, outcome].
Json DeviceForPage(const DeviceTiming& device, bool has_computed) {
  Json object = DeviceJson(device);
  for (size_t i = 0; i < device.models.size(); ++i) {
    Json& model = object["models"][i];
    model["name"] = Printable(device.models[i].name);
    for (Json& other : model["waited_for"]) {
      other["name"] = Printable(other["name"].get<std::string>());
    }
    Json& busy = model["busy_us"] = Json::array();
    for (const Duration time : device.models[i].busy_by_period) busy.push_back(Us(time));
  }
  Json& turns = object["turns"] = Json::array();
  for (const TimedTurn& turn : device.turns) {
    turns.push_back({turn.model, turn.req_id, Us(turn.queued), Us(turn.started), Us(turn.ended),
                     turn.outcome ? OutcomeName(*turn.outcome) : "paused"});
  }
  object["period_us"] = Us(device.period);
  object["has_all_turns"] = device.has_all_turns;
  object["late_note"] = LateCallsNote(device, has_computed);
  return object;
}

}  // namespace

std::string TimingJson(const TimingReport& report) {
  Json devices = Json::array();
  for (const DeviceTiming& device : report.devices) devices.push_back(DeviceJson(device));
  return JsonText({{"version", kTimingVersion}, {"devices", devices}});
}

std::string TimingHtml(const TimingReport& report) {
  Json devices = Json::array();
  for (const DeviceTiming& device : report.devices) {
    devices.push_back(DeviceForPage(device, report.has_computed));
  }
  return FillPage(kTimingPage, {{"title", Printable(report.title)},
                                {"caveat", TimingCaveat(report.has_computed)},
                                {"devices", devices}});
}

}  // namespace trinity::profile
