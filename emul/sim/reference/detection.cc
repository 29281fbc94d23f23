// The end of an SSD detector. Boxes with equal scores come out in TensorFlow Lite's order.
#include <numeric>

#include "emul/sim/reference/numbers.h"
#include "emul/sim/reference/reference.h"

namespace trinity::sim::reference {
namespace {

using model::Detect;

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  float area() const { return (bottom - top) * (right - left); }
};

float Overlap(const Box& a, const Box& b) {
  if (a.area() <= 0 || b.area() <= 0) return 0;
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  const float shared = std::max(height, 0.0F) * std::max(width, 0.0F);
  return shared / (a.area() + b.area() - shared);
}

struct Candidate {
  float score;
  uint32_t box;
  uint32_t label;
};

struct Detection {
  Candidate candidate;
  Box corners;
};

class Detector {
 public:
  Detector(const Detect& op, const Operands& at) : op_(op), at_(at) {}

  void Run() const {
    std::memset(at_.output, 0, (op_.slots() * 6 + 1) * sizeof(float));
    const size_t found = op_.detections_per_class == 0 ? DetectAtOnce() : DetectByClass();
    StoreAt(at_.output, op_.slots() * 6, static_cast<float>(found));
  }

 private:
  // NaN counts as the lowest, so that scores can be sorted.
  float Score(size_t box, size_t label) const {
    const auto score =
        LoadAt<float>(at_.second_input, (box + 1) * op_.score_length - op_.classes + label);
    return std::isnan(score) ? -std::numeric_limits<float>::infinity() : score;
  }

  Box Decode(size_t box) const {
    const auto anchor = LoadAt<std::array<float, 4>>(at_.weights, box);
    const auto offset = [&](size_t i) {
      return double{LoadAt<float>(at_.input, box * op_.box_length + i)} / op_.divisors[i];
    };
    const auto centre = [&](size_t axis) {
      return static_cast<float>(offset(axis) * anchor[axis + 2] + anchor[axis]);
    };
    const auto half = [&](size_t axis) {
      return static_cast<float>(0.5 * std::exp(offset(axis + 2)) * anchor[axis + 2]);
    };
    const float y = centre(0);
    const float x = centre(1);
    const float half_height = half(0);
    const float half_width = half(1);
    return {y - half_height, x - half_width, y + half_height, x + half_width};
  }

  // Takes candidates from the best down, and passes over those that overlap one already taken.
  std::vector<Detection> Suppress(std::vector<Candidate>& candidates, size_t most) const {
    const auto worse = [](const Candidate& a, const Candidate& b) {
      return a.score != b.score ? a.score < b.score : a.box > b.box;
    };
    std::ranges::make_heap(candidates, worse);
    std::vector<Detection> taken;
    for (; !candidates.empty() && taken.size() < most; candidates.pop_back()) {
      std::ranges::pop_heap(candidates, worse);
      const Box box = Decode(candidates.back().box);
      const auto hides = [&](const Detection& other) {
        return Overlap(other.corners, box) > op_.most_overlap;
      };
      if (std::ranges::none_of(taken, hides)) taken.push_back({candidates.back(), box});
    }
    return taken;
  }

  void Report(size_t slot, const Box& box, size_t label, float score) const {
    StoreAt(
        at_.output, slot,
        Box{Canonical(box.top), Canonical(box.left), Canonical(box.bottom), Canonical(box.right)});
    StoreAt(at_.output, op_.slots() * 4 + slot, static_cast<float>(label));
    StoreAt(at_.output, op_.slots() * 5 + slot, score);
  }

  void ReportBestClasses(size_t first_slot, const Detection& detection) const {
    std::vector<float> scores(op_.classes);
    std::vector<uint32_t> labels(op_.classes);
    for (size_t i = 0; i < op_.classes; ++i) scores[i] = Score(detection.candidate.box, i);
    std::iota(labels.begin(), labels.end(), 0);
    const uint32_t count = std::min(op_.classes_per_detection, op_.classes);
    // The reference leaves the order of equal scores to this same function.
    std::partial_sort(labels.begin(), labels.begin() + count, labels.end(),
                      [&](uint32_t a, uint32_t b) { return scores[a] > scores[b]; });
    for (size_t i = 0; i < count; ++i) {
      Report(first_slot + i, detection.corners, labels[i], scores[labels[i]]);
    }
  }

  size_t DetectAtOnce() const {
    std::vector<Candidate> candidates;
    for (uint32_t box = 0; box < op_.boxes; ++box) {
      float best = Score(box, 0);
      for (size_t label = 1; label < op_.classes; ++label) best = std::max(best, Score(box, label));
      if (best >= op_.least_score) candidates.push_back({best, box, 0});
    }
    const std::vector<Detection> found = Suppress(candidates, op_.max_detections);
    for (size_t i = 0; i < found.size(); ++i) {
      ReportBestClasses(i * op_.classes_per_detection, found[i]);
    }
    return found.size();
  }

  size_t DetectByClass() const {
    std::vector<Detection> best;
    std::vector<Candidate> candidates;
    for (uint32_t label = 0; label < op_.classes; ++label) {
      candidates.clear();
      for (uint32_t box = 0; box < op_.boxes; ++box) {
        const float score = Score(box, label);
        if (score >= op_.least_score) candidates.push_back({score, box, label});
      }
      const std::vector<Detection> found =
          Suppress(candidates, std::min(op_.detections_per_class, op_.max_detections));
      std::vector<Detection> merged(best.size() + found.size());
      std::ranges::merge(best, found, merged.begin(), [](const Detection& a, const Detection& b) {
        return a.candidate.score > b.candidate.score;
      });
      merged.resize(std::min<size_t>(merged.size(), op_.max_detections));
      best = std::move(merged);
    }
    for (size_t i = 0; i < best.size(); ++i) {
      Report(i, best[i].corners, best[i].candidate.label, best[i].candidate.score);
    }
    return best.size();
  }

  const Detect& op_;
  const Operands& at_;
};

}  // namespace

void Run(const Detect& op, const Operands& at) { Detector(op, at).Run(); }

}  // namespace trinity::sim::reference
