// What is found out about a quantized model's accuracy, and the forms in which it is shown.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/diagnostic.h"
#include "toolkit/accuracy/network.h"
#include "toolkit/pixel_range.h"

namespace trinity::toolkit {

// Figures that do not apply are left without a value. Shares are from 0 to 1.
using Figure = std::optional<double>;

// How a quantized tensor uses its range.
struct RangeUse {
  RealRange range;
  RealRange seen;  // in floats, before any rounding
  uint32_t levels = 0;
  uint32_t levels_used = 0;
  double share_at_zero = 0;
  double share_saturated = 0;
  std::vector<double> histogram;  // shares, from the lowest level to the highest
};

struct Cause {
  enum class Kind : uint8_t { kOneChannel, kTooNarrow, kTooWide, kUnlikeInputs };
  Kind kind;
  std::string text;
};

struct LayerAccuracy {
  std::string name;                  // the user's text
  std::string operator_name;         // INPUT for an input of the model
  std::optional<uint32_t> op_index;  // none for an input
  size_t position = 0;               // in the order of the run
  model::Form form;
  std::optional<RangeUse> use;  // if it is quantized
  bool is_paired = true;
  Figure snr_db;
  Figure snr_alone_db;
  std::vector<Cause> causes;
};

struct OutputAccuracy {
  std::string name;
  Figure snr_db;
};

// How a model's outputs compare with the baseline's.
struct Scores {
  std::vector<OutputAccuracy> outputs;
  Figure agreement;
  Figure top1;
  Figure top1_baseline;
  // The mean ratio of noise to signal, or without real outputs the share that disagrees.
  double loss = 0;
};

struct Trade {
  std::vector<std::string> layers;  // to change to 16 bits
  Scores expected;
  std::optional<int64_t> cycles;  // none if one of those layers has no form for 16 bits
  std::string one_granularity;    // for a Circle model: "channel" or "layer"
};

struct AccuracyReport {
  enum class Baseline : uint8_t { kDequantized, kFloatReference, kQuantizedReference };

  std::string model;
  std::string reference;
  Baseline baseline = Baseline::kDequantized;
  size_t inputs = 0;
  size_t sampled_inputs = 0;  // for each layer alone, and for choosing the trade
  std::optional<PixelScale> pixels;
  Scores scores;
  std::vector<LayerAccuracy> layers;  // worst first
  int64_t cycles = 0;
  std::optional<Trade> trade;
  std::string why_no_trade;
  std::vector<std::string> notes;
  std::vector<model::Diagnostic> warnings;
};

// No line is longer than `width`, except for one that is meant to be copied.
std::string AccuracyText(const AccuracyReport& report, size_t width);
std::string AccuracyJson(const AccuracyReport& report);
std::string AccuracyCsv(const AccuracyReport& report);
// One page that needs no other file and no network.
std::string AccuracyPage(const AccuracyReport& report);

// The sentences that the text and the page share.
std::string BaselineSentence(const AccuracyReport& report);
std::string TradeSentence(const AccuracyReport& report);
// For ONE's `--quant_config`. It is empty unless the model is a Circle one and has a trade.
std::string OneQuantConfig(const AccuracyReport& report);

}  // namespace trinity::toolkit
