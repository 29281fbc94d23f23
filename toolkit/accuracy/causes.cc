// docs/accuracy.md lists these thresholds.
#include "toolkit/accuracy/causes.h"

#include <algorithm>
#include <cmath>

namespace trinity::toolkit {
namespace {

// Fewer values say too little about how far a layer's can reach.
constexpr double kFewestValues = 100;

// Any model has layers with uneven channels or spare range. They count only if they do harm.
bool DoesHarm(const LayerAccuracy& layer, double all_noise) {
  if (!layer.snr_alone_db || *layer.snr_alone_db >= 40) return false;
  return *layer.snr_alone_db < 30 || std::pow(10, -*layer.snr_alone_db / 10) >= all_noise / 10;
}

// How much of the range the values span. A range always includes zero, and one of 16 bits is
// centred on it, so neither counts against the calibration.
double ShareOfRange(const RangeUse& use, const model::Form& form) {
  const double low = std::max(std::min(use.seen.low, 0.0), use.range.low);
  const double high = std::min(std::max(use.seen.high, 0.0), use.range.high);
  if (!form.has_8_bits()) return std::max(-low, high) / use.range.high;
  return (high - low) / (use.range.high - use.range.low);
}

std::string Ranges(const RangeUse& use) {
  return fmt::format("Its values run from {:.3g} to {:.3g}, and its range is {:.3g} to {:.3g}",
                     use.seen.low, use.seen.high, use.range.low, use.range.high);
}

std::optional<Cause> UnlikeInputs(const RangeStatistics& statistics, const RangeUse& use) {
  const bool is_outside = statistics.share_outside() >= 0.02 && statistics.clipping_ratio() > 1e-3;
  const bool is_inside =
      statistics.count() >= kFewestValues && ShareOfRange(use, statistics.form()) < 0.55;
  if (!is_outside && !is_inside) return std::nullopt;
  return Cause{Cause::Kind::kUnlikeInputs,
               fmt::format("The inputs look unlike the calibration data. {}. Check the pixel range "
                           "and any other preprocessing, here and in the calibration.",
                           Ranges(use))};
}

std::optional<Cause> OneChannel(const RangeStatistics& statistics) {
  std::vector<float> peaks = statistics.channel_peaks();
  const auto largest = std::ranges::max_element(peaks) - peaks.begin();
  std::erase(peaks, 0.0F);
  if (peaks.size() < 2) return std::nullopt;
  std::ranges::sort(peaks, std::greater());
  const float usual = peaks[peaks.size() / 2];
  const auto large = std::ranges::count_if(peaks, [&](float peak) { return peak > peaks[0] / 4; });
  const float levels = usual / statistics.form().scale;
  if (usual > peaks[0] / 16 || levels >= 32 || large > 1 + (std::ssize(peaks) / 16)) {
    return std::nullopt;
  }
  return Cause{
      Cause::Kind::kOneChannel,
      fmt::format("One channel sets the range for all. Channel {} reaches {:.4g}, which is "
                  "{:.0f} times what a typical one does, so that has only {:.1f} steps. "
                  "Equalize the channels or bound them with ReLU6 before quantizing, or "
                  "give the layer 16 bits.",
                  largest, peaks[0], peaks[0] / usual, levels)};
}

std::optional<Cause> TooNarrow(const RangeStatistics& statistics, const RangeUse& use) {
  if (statistics.share_outside() < 0.005 || Decibels(statistics.clipping_ratio()) >= 25) {
    return std::nullopt;
  }
  return Cause{Cause::Kind::kTooNarrow,
               fmt::format("The calibration was too narrow, so {:.1f}% of the values saturate. {}. "
                           "Calibrate on more inputs, and on more typical ones.",
                           100 * statistics.share_outside(), Ranges(use))};
}

std::optional<Cause> TooWide(const RangeStatistics& statistics, const RangeUse& use) {
  const double levels = ShareOfRange(use, statistics.form()) * use.levels;
  if (statistics.count() < kFewestValues || levels > (statistics.form().has_8_bits() ? 64 : 256)) {
    return std::nullopt;
  }
  return Cause{Cause::Kind::kTooWide,
               fmt::format("The calibration was too wide, so few levels are used: {} of {}. {}. "
                           "Leave outliers out of the calibration data.",
                           use.levels_used, use.levels, Ranges(use))};
}

}  // namespace

void FindCauses(std::span<const JudgedLayer> layers,
                std::span<const std::optional<RangeStatistics>> statistics,
                std::span<LayerAccuracy> findings) {
  double all_noise = 0;
  for (const LayerAccuracy& layer : findings) {
    all_noise += std::pow(10, -layer.snr_alone_db.value_or(kMostDecibels) / 10);
  }
  bool inputs_are_unlike = false;
  for (size_t i = 0; i < layers.size(); ++i) {
    const std::optional<RangeStatistics>& measured = statistics[i];
    LayerAccuracy& finding = findings[i];
    if (!measured || !finding.use || layers[i].rounds.empty()) continue;
    const auto add = [&](std::optional<Cause> cause) {
      if (cause) finding.causes.push_back(*std::move(cause));
    };
    if (layers[i].is_entry) {
      add(UnlikeInputs(*measured, *finding.use));
      inputs_are_unlike |= !finding.causes.empty();
    }
    if (layers[i].has_fixed_range || !DoesHarm(finding, all_noise)) continue;
    if (!layers[i].holds_scores) add(OneChannel(*measured));
    // Such inputs put every later layer out of its range, through no fault of the calibration.
    if (inputs_are_unlike) continue;
    add(TooNarrow(*measured, *finding.use));
    add(TooWide(*measured, *finding.use));
  }
}

}  // namespace trinity::toolkit
