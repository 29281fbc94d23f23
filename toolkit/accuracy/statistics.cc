#include "toolkit/accuracy/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace trinity::toolkit {
namespace {

constexpr size_t kHistogramBins = 64;

bool IsOneList(const model::Form& form) {
  return std::ranges::count(form.shape, 1) + 1 >= form.rank();
}

// A lone score from 0 to 1 decides between two classes.
bool IsProbability(const model::Form& form) {
  if (form.elements() != 1 || !form.is_quantized()) return false;
  const auto [low, high] = RangeOfForm(form);
  return (low == 0 || low == -1) && std::abs(high + form.scale - 1) < 1e-6;
}

size_t ClassOf(const std::vector<float>& scores, const model::Form& form) {
  if (!IsReal(form)) return static_cast<size_t>(std::max(scores[0], 0.0F));
  if (scores.size() == 1) return scores[0] > 0.5F ? 1 : 0;
  return std::ranges::max_element(scores) - scores.begin();
}

// The tensor from which DEQUANTIZE makes a float output, or else the output itself.
model::Form FormBehind(const model::Graph& graph, int32_t output) {
  const model::Node* producer = graph.Producers()[output];
  const bool converts = producer != nullptr && producer->kind == model::OperatorKind::kDequantize;
  return FormOf(graph.tensors[converts ? producer->inputs[0] : output]);
}

}  // namespace

double Decibels(double noise_ratio) {
  return std::clamp(-10 * std::log10(noise_ratio), -kMostDecibels, kMostDecibels);
}

void Noise::Add(std::span<const float> wanted, std::span<const float> found) {
  double signals = 0;
  double errors = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!std::isfinite(wanted[i])) continue;
    const double value = wanted[i];
    signals += value * value;
    errors += (value - found[i]) * (value - found[i]);
  }
  signal += signals;
  error += errors;
}

double Noise::ratio() const {
  constexpr double kWorst = 1e20;
  return error == 0 ? 0 : std::fmin(error / signal, kWorst);
}

RangeStatistics::RangeStatistics(model::Form form, RealRange limits)
    : form_(std::move(form)),
      limits_(limits),
      counts_(form_.has_8_bits() ? 1 << 8 : 1 << 16),
      channel_peaks_(form_.shape.empty() ? 1 : form_.shape.back()),
      seen_{HUGE_VAL, -HUGE_VAL} {}

void RangeStatistics::Add(ByteView stored, std::span<const float> reals) {
  if (form_.has_8_bits()) {
    const int flip = form_.type == model::ElementType::kInt8 ? 0x80 : 0;
    for (const std::byte number : stored) ++counts_[std::to_integer<int>(number) ^ flip];
  } else {
    for (size_t i = 0; i < stored.size(); i += 2) {
      ++counts_[Load<uint16_t>(stored.subspan(i)) ^ 0x8000];
    }
  }
  // Moving the zero point to a whole number may leave the ends a step short.
  const RealRange range = RangeOfForm(form_);
  const auto low = static_cast<float>(range.low - form_.scale);
  const auto high = static_cast<float>(range.high + form_.scale);
  float least = HUGE_VALF;
  float most = -HUGE_VALF;
  double signal = 0;
  for (size_t start = 0; start < reals.size(); start += channel_peaks_.size()) {
    for (size_t c = 0; c < channel_peaks_.size(); ++c) {
      const float value = reals[start + c];
      if (!std::isfinite(value)) continue;
      channel_peaks_[c] = std::max(channel_peaks_[c], std::abs(value));
      least = std::min(least, value);
      most = std::max(most, value);
      signal += double{value} * value;
      if (const double excess = std::max(low - value, value - high); excess > 0) {
        clipping_.error += excess * excess;
        ++outside_;
      }
    }
  }
  seen_ = {std::min<double>(seen_.low, least), std::max<double>(seen_.high, most)};
  clipping_.signal += signal;
  count_ += static_cast<double>(reals.size());
}

RangeUse RangeStatistics::Summary() const {
  RangeUse use{.range = RangeOfForm(form_),
               .seen = seen_.low <= seen_.high ? seen_ : RealRange(),
               .levels = static_cast<uint32_t>(counts_.size()),
               .histogram = std::vector<double>(kHistogramBins)};
  const auto share = [&](size_t level) {
    return static_cast<double>(counts_[level]) / std::max(count_, 1.0);
  };
  for (size_t level = 0; level < counts_.size(); ++level) {
    use.levels_used += counts_[level] != 0 ? 1 : 0;
    use.histogram[level * kHistogramBins / counts_.size()] += share(level);
  }
  const int64_t lowest = form_.type == model::ElementType::kUint8 ? 0 : -std::ssize(counts_) / 2;
  use.share_at_zero = share(std::clamp<int64_t>(form_.zero_point - lowest, 0, use.levels - 1));
  const double step = 1.01 * form_.scale;
  if (use.range.low != 0 && use.range.low > limits_.low + step) use.share_saturated += share(0);
  if (use.range.high != 0 && use.range.high < limits_.high - step) {
    use.share_saturated += share(use.levels - 1);
  }
  return use;
}

Scorer::Scorer(const model::Graph& graph) : noise_(graph.outputs.size()) {
  for (const int32_t output : graph.outputs) {
    const model::Form& form = forms_.emplace_back(FormBehind(graph, output));
    // The lists of a detector's last operator are no scores of classes.
    const model::Node* producer = graph.Producers()[output];
    const bool is_detection =
        producer != nullptr && producer->kind == model::OperatorKind::kDetectionPostProcess;
    const bool is_scores = (IsOneList(form) && form.elements() > 1) || IsProbability(form);
    if (!deciding_ && !is_detection && (is_scores || !IsReal(form))) deciding_ = forms_.size() - 1;
  }
}

size_t Scorer::classes() const {
  if (!deciding_) return 0;
  const model::Form& form = forms_[*deciding_];
  // The model has picked the class itself, and does not say from how many.
  if (!IsReal(form)) return form.elements() == 1 ? INT32_MAX : 0;
  return std::max<size_t>(form.elements(), 2);
}

void Scorer::Add(const Outputs& baseline, const Outputs& found, std::optional<size_t> true_class) {
  ++inputs_;
  for (size_t i = 0; i < noise_.size(); ++i) noise_[i].Add(baseline[i], found[i]);
  if (!deciding_) return;
  const model::Form& form = forms_[*deciding_];
  const std::vector<float>& theirs = baseline[*deciding_];
  const std::vector<float>& ours = found[*deciding_];
  if (IsReal(form)) {
    agreeing_ += ClassOf(ours, form) == ClassOf(theirs, form) ? 1 : 0;
  } else {
    agreeing_ += std::inner_product(ours.begin(), ours.end(), theirs.begin(), 0.0, std::plus(),
                                    std::equal_to()) /
                 static_cast<double>(ours.size());
  }
  if (!true_class) return;
  ++classified_;
  right_ += ClassOf(ours, form) == *true_class ? 1 : 0;
  right_in_baseline_ += ClassOf(theirs, form) == *true_class ? 1 : 0;
}

Scores Scorer::Summary() const {
  Scores scores{std::vector<OutputAccuracy>(forms_.size())};
  double real_outputs = 0;
  for (size_t i = 0; i < forms_.size(); ++i) {
    if (!IsReal(forms_[i])) continue;
    scores.outputs[i].snr_db = Decibels(noise_[i].ratio());
    scores.loss += noise_[i].ratio();
    ++real_outputs;
  }
  if (deciding_) scores.agreement = agreeing_ / inputs_;
  scores.loss = real_outputs > 0 ? scores.loss / real_outputs : 1 - scores.agreement.value_or(1);
  if (classified_ > 0) {
    scores.top1 = right_ / classified_;
    scores.top1_baseline = right_in_baseline_ / classified_;
  }
  return scores;
}

Scorer::Outputs OutputsOf(const Network& network, std::span<const int32_t> tensors) {
  Scorer::Outputs outputs;
  std::vector<float> scratch;
  for (const int32_t tensor : tensors) {
    const std::span<const float> reals = network.ValuesOf(tensor).Reals(scratch);
    outputs.emplace_back(reals.begin(), reals.end());
  }
  return outputs;
}

}  // namespace trinity::toolkit
