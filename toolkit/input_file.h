// A model's input, read from a raw tensor, a .npy file or a picture.
#pragma once

#include <optional>
#include <string>

#include "toolkit/pixel_range.h"

namespace trinity::toolkit {

// Bytes, and how libnpu-engine is to read them.
struct Input {
  Bytes bytes;
  tensor_data_info format;
  std::optional<PixelScale> pixels;  // what was used, if the file held a picture
  std::string warning;               // if the values look unfit for the tensor
};

// It is read only once, since it may be a pipe.
struct InputFile {
  static Result<InputFile> Read(const std::string& path);

  std::string path;
  Bytes bytes;
};

// Errors name the file, and what the tensor takes. `range` may be empty.
Result<Input> DecodeInput(InputFile file, const ModelEdge& input, const PixelRange& range);

// An input that leaves sizes open, as a source model may.
struct OpenShape {
  std::vector<int64_t> sizes;  // -1 where open
  uint64_t element_bytes = 1;
};

// The shape that the file gives such an input, or none if it does not settle that.
Result<std::optional<std::vector<int64_t>>> ShapeFromFile(const InputFile& file,
                                                          const OpenShape& open);

// The input's values, dense and NHWC, in the tensor's own type.
Result<Bytes> StoredValues(const Input& input, const model::TensorInfo& tensor);

}  // namespace trinity::toolkit
