#include <algorithm>

#include "base/text.h"
#include "profile/report/text_table.h"
#include "profile/report/timing_formats.h"

namespace trinity::profile {
namespace {

std::string PartOf(const std::optional<Spread>& spread, Duration Spread::* part) {
  return spread ? MillisecondsText((*spread).*part) : "-";
}

std::string ModelTable(const DeviceTiming& device, size_t width) {
  TextTable table(">>>>>>><");
  table.Add(
      {"Requests", "Rate/s", "Median ms", "p99 ms", "Max ms", "Max wait", "Timeouts", "Model"});
  for (const ModelTiming& model : device.models) {
    table.Add({Grouped(model.requests), model.rate_hz ? fmt::format("{:.1f}", *model.rate_hz) : "-",
               PartOf(model.latency, &Spread::median), PartOf(model.latency, &Spread::p99),
               PartOf(model.latency, &Spread::max), PartOf(model.wait, &Spread::max),
               Grouped(model.timeouts), Printable(model.name)});
  }
  table.FitTo(width, {3});
  return table.Text();
}

// Empty if the model never waited for one.
std::string WaitSentence(const DeviceTiming& device, const ModelTiming& model) {
  constexpr size_t kMostNamed = 3;
  std::vector<size_t> others = WaitedFor(model);
  others.resize(std::min(others.size(), kMostNamed));
  std::string list;
  for (const size_t index : others) {
    const ModelTiming& other = device.models[index];
    list += fmt::format("{}{} ms for {}", list.empty() ? "" : ", and ",
                        MillisecondsText(model.waited_for[index]),
                        &other == &model ? "its own other requests" : Printable(other.name));
  }
  return list.empty() ? "" : fmt::format("In all, {} waited {}.", Printable(model.name), list);
}

std::string DeviceText(const TimingReport& report, size_t index, size_t width) {
  const DeviceTiming& device = report.devices[index];
  if (device.models.empty()) return fmt::format("Device {} had no requests.\n", index);
  std::string text =
      fmt::format("Device {}: the chip's load was {:.1f}% over {:.3f} s.\n", index,
                  100 * device.Load(), std::chrono::duration<double>(device.span).count());
  text += ModelTable(device, width);
  const auto add_paragraph = [&](const std::string& paragraph) {
    if (!paragraph.empty()) text += Wrapped("", paragraph, width);
  };
  for (const ModelTiming& model : device.models) {
    add_paragraph(WaitSentence(device, model));
    if (const uint64_t others = model.requests - model.finished - model.timeouts; others > 0) {
      add_paragraph(fmt::format("Of the requests of {}, {} failed or had to stop.",
                                Printable(model.name), Grouped(others)));
    }
  }
  add_paragraph(LateCallsNote(device, report.has_computed));
  return text;
}

}  // namespace

std::string MillisecondsText(Duration time) {
  return fmt::format("{:.3f}", std::chrono::duration<double, std::milli>(time).count());
}

std::vector<size_t> WaitedFor(const ModelTiming& model) {
  std::vector<size_t> others;
  for (size_t index = 0; index < model.waited_for.size(); ++index) {
    if (model.waited_for[index] > Duration()) others.push_back(index);
  }
  std::ranges::sort(others, std::greater(), [&](size_t index) { return model.waited_for[index]; });
  return others;
}

std::string LateCallsNote(const DeviceTiming& device, bool has_computed) {
  if (device.late_calls == 0) return "";
  return fmt::format(
      "{} of {} calls returned late, by up to {} ms, because this machine was slower than the "
      "chip. The application's next requests then came later than on a board, so the load and the "
      "waits may look too kind, and the rate too low. {}",
      Grouped(device.late_calls), Grouped(device.CountRequests()),
      MillisecondsText(device.worst_lateness),
      has_computed ? "To avoid that, add --set device.compute=false, which computes no results."
                   : "A model's first call is often late. If many are, use a quieter machine.");
}

std::string TimingCaveat(bool has_computed) {
  return fmt::format(
      "The chip's times come from estimated cycles, not checked against silicon. The application's "
      "own processor time is this host's, not a board's.{}",
      has_computed ? "" : " No results were computed, since device.compute is false.");
}

std::string TimingText(const TimingReport& report, size_t width) {
  std::string text;
  for (size_t index = 0; index < report.devices.size(); ++index) {
    text += DeviceText(report, index, width) + '\n';
  }
  return text + Wrapped("", TimingCaveat(report.has_computed), width);
}

}  // namespace trinity::profile
