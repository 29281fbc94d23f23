// A picture as a model's input.
#pragma once

#include "toolkit/input_file.h"
#include "toolkit/picture_file.h"

namespace trinity::toolkit {

// Grey, RGB or RGBA.
inline bool IsChannelCount(int64_t size) { return size == 1 || size == 3 || size == 4; }

// A PNG or JPEG picture, turned upright and stretched to the tensor's size. `range` may be empty.
Result<Input> DecodePicture(ByteView file, const ModelEdge& input, const PixelRange& range);

// Pixels of 8 bits that have the tensor's shape already, in this layout.
Result<Input> DecodePixelArray(ByteView pixels, data_layout layout, const ModelEdge& input,
                               const PixelRange& range);

}  // namespace trinity::toolkit
