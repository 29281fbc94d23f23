// Sums over all inputs. Their size does not depend on how many there are.
#pragma once

#include <span>
#include <vector>

#include "toolkit/accuracy/report.h"

namespace trinity::toolkit {

// Stands for the ratio of a result that has no error at all.
inline constexpr double kMostDecibels = 200;

double Decibels(double noise_ratio);

struct Noise {
  // Places where `wanted` is not finite are passed over.
  void Add(std::span<const float> wanted, std::span<const float> found);
  double ratio() const;

  double signal = 0;
  double error = 0;
};

// What one quantized tensor holds, and what it would hold in floats.
class RangeStatistics {
 public:
  // `limits` are those of an activation, at which a value has not saturated.
  RangeStatistics(model::Form form, RealRange limits);

  void Add(ByteView stored, std::span<const float> reals);

  RangeUse Summary() const;
  const model::Form& form() const { return form_; }
  // The largest size of a value in each channel, which is the last axis.
  const std::vector<float>& channel_peaks() const { return channel_peaks_; }
  // Of the floats, the share that lies outside the range, and the noise of cutting those off.
  double share_outside() const { return outside_ / std::max(count_, 1.0); }
  double count() const { return count_; }
  double clipping_ratio() const { return clipping_.ratio(); }

 private:
  model::Form form_;
  RealRange limits_;
  std::vector<uint64_t> counts_;  // for each level
  std::vector<float> channel_peaks_;
  RealRange seen_;
  Noise clipping_;
  double outside_ = 0;
  double count_ = 0;
};

// Compares a model's outputs with the baseline's.
class Scorer {
 public:
  using Outputs = std::vector<std::vector<float>>;

  explicit Scorer(const model::Graph& graph);

  // How many classes the model has, or 0 if it is no classifier.
  size_t classes() const;
  std::optional<size_t> deciding_output() const { return deciding_; }

  void Add(const Outputs& baseline, const Outputs& found, std::optional<size_t> true_class);
  // The outputs have no names.
  Scores Summary() const;

 private:
  std::vector<model::Form> forms_;
  std::optional<size_t> deciding_;  // the output that is a list of scores, or of whole numbers
  std::vector<Noise> noise_;
  double inputs_ = 0;
  double agreeing_ = 0;
  double classified_ = 0;
  double right_ = 0;
  double right_in_baseline_ = 0;
};

Scorer::Outputs OutputsOf(const Network& network, std::span<const int32_t> tensors);

}  // namespace trinity::toolkit
