// A model was trained on pixels in some range, such as -1 to 1, and answers wrongly but confidently
// to any other. This finds that range where the model's file settles it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "toolkit/model_edges.h"

namespace trinity::toolkit {

using PixelEnds = model::LayerTable::PixelEnds;

// One pair for all channels, or one for each. It is empty if the user has given none.
using PixelRange = std::vector<PixelEnds>;

// The code of the error that asks for a pixel range. Each tool adds how its users give one.
inline constexpr int kNeedsPixelRange = ENODATA;

struct PixelScale {
  enum class Origin : uint8_t {
    kUser,
    kMetadata,
    kQuantizer,  // the range of the model's first QUANTIZE
    kInputType,  // the range that the input itself can hold
  };

  PixelRange range;
  Origin origin = Origin::kUser;
};

// The real values of an integer type's lowest and highest numbers. A scale of 0 counts as 1.
PixelEnds RangeOfType(data_type type, float scale, int32_t zero_point);

// Takes `given` unless that is empty. Fails with kNeedsPixelRange if the model leaves it open.
Result<PixelScale> ChoosePixelScale(const ModelEdge& input, const PixelRange& given);

// "metadata", for programs.
std::string_view OriginName(PixelScale::Origin origin);

// "-1 to 1, from the model's metadata", for people.
std::string Describe(const PixelScale& scale);

// The pairs, as in [[-1, 1]].
std::vector<std::array<double, 2>> PairsOf(const PixelRange& range);

}  // namespace trinity::toolkit
