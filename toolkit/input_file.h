// A model's input, read from a raw tensor, a .npy file or a picture.
#pragma once

#include <optional>
#include <string>

#include "model/tvn.h"

namespace trinity::toolkit {

// Bytes, and how libnpu-engine is to read them.
struct Input {
  Bytes bytes;
  tensor_data_info format;
  std::string warning;  // if the values look unfit for the tensor
};

// The real values that black and white stand for.
struct PixelRange {
  double black = 0;
  double white = 1;
};

// Errors name the file, and what the tensor takes.
Result<Input> ReadInput(const std::string& path, const model::TensorInfo& tensor,
                        const std::optional<PixelRange>& range);

// Quantizing saturates in silence, so pixels of 0 to 255 where -1 to 1 is meant would give a
// confident, wrong answer. The text is empty unless many real values are out of the tensor's range.
std::string WarnOfSaturation(ByteView elements, data_type type, const model::TensorInfo& tensor);

// An array of the tensor's own type is taken as it is, and one of floats as real values.
Result<Input> DecodeNpy(ByteView file, const model::TensorInfo& tensor);

// A PNG or JPEG picture, turned upright and stretched to the tensor's size. Without a `range`,
// pixels span the whole of an 8-bit type, and 0 to 1 in any other.
Result<Input> DecodePicture(ByteView file, const model::TensorInfo& tensor,
                            const std::optional<PixelRange>& range);

}  // namespace trinity::toolkit
