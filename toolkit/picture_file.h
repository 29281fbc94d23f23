// PNG and JPEG files, decoded.
#pragma once

#include <variant>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity::toolkit {

// Cameras store what the sensor saw, and note in EXIF how to turn it.
struct Orientation {
  bool transposed = false;
  bool mirror_x = false;  // of the stored picture
  bool mirror_y = false;
};

struct PictureSize {
  int width = 0;
  int height = 0;

  size_t pixels() const { return static_cast<size_t>(width) * height; }
  bool operator==(const PictureSize&) const = default;
};

struct Picture {
  PictureSize size;
  // As stored, with alpha last. Only a PNG file can have 16 bits.
  std::variant<std::vector<uint8_t>, std::vector<uint16_t>> samples;
  Orientation orientation;
};

// Gives grey and alpha if `grey`, and otherwise RGBA. Every checksum of a PNG file must be right. A
// JPEG file has none, so only damage to its structure shows.
Result<Picture> ReadPicture(ByteView file, bool grey);

// The size once it has been turned. This decodes no pixels.
Result<PictureSize> UprightSizeOf(ByteView file);

}  // namespace trinity::toolkit
