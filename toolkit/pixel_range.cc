#include "toolkit/pixel_range.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "host/element_types.h"

namespace trinity::toolkit {
namespace {

using Origin = PixelScale::Origin;

constexpr std::array<PixelEnds, 3> kUsualRanges{{{0, 1}, {-1, 1}, {0, 255}}};

// Calibration finds the darkest and the brightest value in its pictures, which may fall short of
// black and white by this share of the range.
constexpr double kCalibrationSlack = 0.1;
// Two steps of 8 bits: what moving the zero point to a whole number can change.
constexpr double kRoundingSlack = 2.0 / 255;

double Width(PixelEnds ends) { return ends.white - ends.black; }

bool IsNear(PixelEnds found, PixelEnds wanted, double slack) {
  const double apart =
      std::max(std::abs(found.black - wanted.black), std::abs(found.white - wanted.white));
  return apart <= slack * Width(wanted);
}

Result<PixelEnds> CalibratedRange(const model::LayerTable::Quantizer& quantizer) {
  const bool is_16_bits = quantizer.type == DATA_TYPE_INT16 || quantizer.type == DATA_TYPE_QSYMM16;
  data_type type = quantizer.type == DATA_TYPE_INT8 ? DATA_TYPE_INT8 : DATA_TYPE_UINT8;
  if (is_16_bits) type = DATA_TYPE_INT16;
  const PixelEnds held = RangeOfType(type, quantizer.scale, quantizer.zero_point);
  // 16 bits are always centred on zero, so only their upper end comes from the calibration.
  const auto fits = [&](PixelEnds usual) {
    return IsNear({is_16_bits ? usual.black : held.black, held.white}, usual, kCalibrationSlack);
  };
  const auto* usual = std::ranges::find_if(kUsualRanges, fits);
  if (usual == kUsualRanges.end()) {
    return Fail(kNeedsPixelRange,
                "the model does not say which values black and white have, and its input's range "
                "of {:.4g} to {:.4g} is not a usual one",
                held.black, held.white);
  }
  if (is_16_bits && usual->white == 1) {
    return Fail(kNeedsPixelRange,
                "the model does not say which values black and white have, and its input of 16 "
                "bits suits both 0 to 1 and -1 to 1");
  }
  return *usual;
}

// The metadata of a quantized model often speaks of its stored values, or of the float model's,
// whatever the input's scale. So it counts only if it roughly agrees with the input.
bool SuitsQuantizedInput(const PixelRange& stated, PixelEnds held) {
  PixelEnds all{HUGE_VAL, -HUGE_VAL};
  for (const auto& [black, white] : stated) {
    all = {std::min({all.black, black, white}), std::max({all.white, black, white})};
  }
  const double shared = std::min(all.white, held.white) - std::max(all.black, held.black);
  return shared >= 0.75 * Width(all) && shared >= 0.25 * Width(held);
}

Result<PixelScale> ScaleOfIntegerInput(const model::TensorInfo& tensor, const PixelRange& stated) {
  const PixelEnds held = RangeOfType(tensor.type, tensor.scale, tensor.zero_point);
  const uint32_t width = model::ElementSize(tensor.type);
  const auto is_whole_type = [&](PixelEnds ends) {
    return width == 1 && IsNear(ends, held, kRoundingSlack);
  };
  if (tensor.scale > 0 && !std::ranges::all_of(stated, is_whole_type) &&
      SuitsQuantizedInput(stated, held)) {
    return PixelScale{stated, Origin::kMetadata};
  }
  if (width == 1) return PixelScale{{held}, Origin::kInputType};
  if (tensor.scale <= 0) return PixelScale{{{0, 255}}, Origin::kInputType};
  const PixelEnds ends = TRY(CalibratedRange({tensor.type, tensor.scale, tensor.zero_point}));
  return PixelScale{{ends}, Origin::kInputType};
}

}  // namespace

PixelEnds RangeOfType(data_type type, float scale, int32_t zero_point) {
  const double values = std::exp2(8.0 * model::ElementSize(type));
  const bool is_signed = type == DATA_TYPE_INT8 || type == DATA_TYPE_INT16 ||
                         type == DATA_TYPE_QSYMM16 || type == DATA_TYPE_INT32 ||
                         type == DATA_TYPE_INT64;
  const double lowest = is_signed ? -values / 2 : 0;
  if (scale <= 0) return {lowest, lowest + values - 1};
  const double first = lowest - (type == DATA_TYPE_QSYMM16 ? 0 : zero_point);
  return {scale * first, scale * (first + values - 1)};
}

Result<PixelScale> ChoosePixelScale(const ModelEdge& input, const PixelRange& given) {
  if (!given.empty()) return PixelScale{given, Origin::kUser};
  const model::LayerTable::Meaning& meaning = input.source.meaning;
  if (host::IsInteger(input.tensor.type)) {
    return ScaleOfIntegerInput(input.tensor, meaning.pixel_range);
  }
  if (!meaning.pixel_range.empty()) return PixelScale{meaning.pixel_range, Origin::kMetadata};
  if (!meaning.quantizer) {
    return Fail(kNeedsPixelRange, "the model does not say which values black and white have");
  }
  const PixelEnds ends = TRY(CalibratedRange(*meaning.quantizer));
  return PixelScale{{ends}, Origin::kQuantizer};
}

std::string_view OriginName(Origin origin) {
  constexpr std::array kNames{"given", "metadata", "quantize", "input"};
  return kNames[static_cast<size_t>(origin)];
}

std::string Describe(const PixelScale& scale) {
  constexpr std::array kPhrases{"as given", "from the model's metadata",
                                "from the model's first QUANTIZE", "from the input's type"};
  std::string text;
  for (const auto& [black, white] : scale.range) {
    text += fmt::format("{:.4g} to {:.4g}, ", black, white);
  }
  return text + kPhrases[static_cast<size_t>(scale.origin)];
}

std::vector<std::array<double, 2>> PairsOf(const PixelRange& range) {
  std::vector<std::array<double, 2>> pairs;
  pairs.reserve(range.size());
  for (const auto& [black, white] : range) pairs.push_back({black, white});
  return pairs;
}

}  // namespace trinity::toolkit
