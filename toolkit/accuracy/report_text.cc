#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "profile/report/text_table.h"
#include "toolkit/accuracy/report.h"

namespace trinity::toolkit {
namespace {

using profile::Wrapped;

constexpr size_t kLayersShown = 10;

std::string Percent(Figure share) { return share ? fmt::format("{:.1f}%", 100 * *share) : "-"; }

std::string Ratio(Figure decibels) { return decibels ? fmt::format("{:.1f}", *decibels) : "-"; }

Figure LowestRatio(const Scores& scores) {
  Figure lowest;
  for (const auto& [name, snr_db] : scores.outputs) {
    if (snr_db) lowest = std::min(*snr_db, lowest.value_or(*snr_db));
  }
  return lowest;
}

std::string Summary(const AccuracyReport& report, size_t width) {
  std::string text = Wrapped("Model:     ", Printable(report.model), width);
  text += Wrapped("Baseline:  ", Printable(BaselineSentence(report)), width);
  const std::string pixels = report.pixels ? ", with pixels from " + Describe(*report.pixels) : "";
  text += Wrapped("Inputs:    ", profile::Grouped(report.inputs) + pixels, width);
  const Scores& scores = report.scores;
  if (scores.agreement) text += fmt::format("Agreement: {}\n", Percent(scores.agreement));
  if (scores.top1) {
    text += Wrapped("Top-1:     ",
                    fmt::format("{}, and {} in the baseline", Percent(scores.top1),
                                Percent(scores.top1_baseline)),
                    width);
  }
  for (const auto& [name, snr_db] : scores.outputs) {
    if (!snr_db) continue;
    text +=
        Wrapped("SNR:       ", fmt::format("{} dB at {}", Ratio(snr_db), LayerText(name)), width);
  }
  return text;
}

std::string WorstLayers(const AccuracyReport& report, size_t width) {
  profile::TextTable table(">>>>>><<");
  table.Add({"Alone", "SNR", "Scale", "Levels", "At zero", "Saturated", "Operator", "Layer"});
  const size_t shown = std::min(kLayersShown, report.layers.size());
  for (const LayerAccuracy& layer : std::span(report.layers).first(shown)) {
    const std::optional<RangeUse>& use = layer.use;
    table.Add({Ratio(layer.snr_alone_db), Ratio(layer.snr_db),
               use ? fmt::format("{:.3g}", layer.form.scale) : "-",
               use ? std::to_string(use->levels_used) : "-",
               use ? Percent(use->share_at_zero) : "-", use ? Percent(use->share_saturated) : "-",
               Printable(layer.operator_name), LayerText(layer.name)});
  }
  table.FitTo(width, {6, 2, 4, 5, 3});
  const std::string title = fmt::format(
      "The worst {} of {} layers. Alone is the SNR at the output in dB when only that layer is "
      "quantized, on {} of the inputs. SNR is the layer's own when all are.",
      shown, report.layers.size(), report.sampled_inputs);
  return Wrapped("", title, width) + table.Text();
}

std::string Causes(const AccuracyReport& report, size_t width) {
  std::string text;
  size_t count = 0;
  for (const LayerAccuracy& layer : report.layers) {
    if (layer.causes.empty() || ++count > kLayersShown) continue;
    text += fmt::format("  {}\n", profile::Shortened(LayerText(layer.name), width - 2));
    for (const Cause& cause : layer.causes) text += Wrapped("    ", cause.text, width);
  }
  if (count == 0) return Wrapped("", "No layer shows a fault in its calibration.", width);
  if (count > kLayersShown) text += fmt::format("  and {} more layers\n", count - kLayersShown);
  return "Causes\n" + text;
}

std::string NameList(std::span<const std::string> names, size_t width) {
  std::string text;
  for (const std::string& name : names.first(std::min(kLayersShown, names.size()))) {
    text += fmt::format("    {}\n", profile::Shortened(LayerText(name), width - 4));
  }
  if (names.size() > kLayersShown) {
    text += fmt::format("    and {} more\n", names.size() - kLayersShown);
  }
  return text;
}

}  // namespace

std::string BaselineSentence(const AccuracyReport& report) {
  switch (report.baseline) {
    case AccuracyReport::Baseline::kFloatReference:
      return "the float model " + report.reference;
    case AccuracyReport::Baseline::kQuantizedReference:
      return "the quantized model " + report.reference;
    case AccuracyReport::Baseline::kDequantized:
      break;
  }
  return "the same graph in floats, with its weights dequantized. That cannot see what the weights "
         "lost, which takes the float model as a reference";
}

std::string TradeSentence(const AccuracyReport& report) {
  if (!report.trade) return report.why_no_trade;
  const Trade& trade = *report.trade;
  std::vector<std::string> gains;
  if (const Figure lowest = LowestRatio(trade.expected)) {
    gains.push_back(fmt::format("an SNR of {} dB", Ratio(lowest)));
  }
  if (trade.expected.agreement) gains.push_back(Percent(trade.expected.agreement) + " agreement");
  if (trade.expected.top1) gains.push_back(Percent(trade.expected.top1) + " top-1 accuracy");
  if (gains.size() == 3) gains = {gains[0] + ", " + gains[1], gains[2]};
  std::string cost = "One of them has no form for 16 bits here, so the cycles are not known.";
  if (trade.cycles) {
    const auto before = static_cast<double>(std::max<int64_t>(report.cycles, 1));
    cost = fmt::format("The estimated cycles go from {} to {} ({:+.1f}%).",
                       profile::Grouped(report.cycles), profile::Grouped(*trade.cycles),
                       100 * (static_cast<double>(*trade.cycles) - before) / before);
  }
  return fmt::format("With 16 bits in {} layer{}, expect {}. {}", trade.layers.size(),
                     trade.layers.size() == 1 ? "" : "s", fmt::join(gains, " and "), cost);
}

std::string AccuracyText(const AccuracyReport& report, size_t width) {
  std::string text =
      fmt::format("{}\n{}\n{}\nThe trade\n{}", Summary(report, width), WorstLayers(report, width),
                  Causes(report, width), Wrapped("  ", TradeSentence(report), width));
  if (report.trade) text += NameList(report.trade->layers, width);
  if (const std::string config = OneQuantConfig(report); !config.empty()) {
    text += Wrapped("  ", "For ONE's quantizer, save this as its quant_config:", width) + config;
  }
  std::vector<std::string> unpaired;
  for (const LayerAccuracy& layer : report.layers) {
    if (!layer.is_paired) unpaired.push_back(layer.name);
  }
  if (!unpaired.empty()) {
    text += "\n" + Wrapped("", "These layers have no namesake in the reference:", width) +
            NameList(unpaired, width);
  }
  if (!report.notes.empty()) text += "\n";
  for (const std::string& note : report.notes) text += Wrapped("", Printable(note), width);
  return text;
}

}  // namespace trinity::toolkit
