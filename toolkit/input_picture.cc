#include <stb_image_resize.h>

#include <cstring>

#include "toolkit/input_file.h"
#include "toolkit/picture_file.h"
#include "toolkit/shape_text.h"

namespace trinity::toolkit {
namespace {

constexpr uint32_t kMaxSide = 1 << 15;

// Drops the alpha that follows each pixel, in place. Under transparency there is often only black,
// so the picture goes on white, as viewers show it.
void FlattenOnWhite(uint8_t* pixels, size_t count, size_t channels) {
  for (size_t i = 0; i < count; ++i) {
    const uint8_t* pixel = &pixels[i * (channels + 1)];
    const int alpha = pixel[channels];
    for (size_t c = 0; c < channels; ++c) {
      pixels[(i * channels) + c] = 255 - ((((255 - pixel[c]) * alpha) + 127) / 255);
    }
  }
}

Result<Bytes> AtSize(Picture& picture, PictureSize wanted, int channels) {
  auto* pixels = reinterpret_cast<uint8_t*>(picture.pixels.data());
  const PictureSize size = picture.size;
  if (channels != 4) FlattenOnWhite(pixels, size.pixels(), channels);
  Bytes result(wanted.pixels() * channels);
  auto* target = reinterpret_cast<uint8_t*>(result.data());
  if (size == wanted) {
    std::memcpy(target, pixels, result.size());
  } else if (stbir_resize_uint8(pixels, size.width, size.height, 0, target, wanted.width,
                                wanted.height, 0, channels) == 0) {
    return Fail(ENOMEM, "there is not enough memory to resize it");
  }
  return result;
}

Bytes TurnUpright(const Bytes& stored, PictureSize size, size_t channels, Orientation turn) {
  Bytes upright(stored.size());
  const size_t width = size.width;
  const size_t height = size.height;
  for (size_t y = 0; y < height; ++y) {
    for (size_t x = 0; x < width; ++x) {
      const size_t to_x = turn.mirror_x ? width - 1 - x : x;
      const size_t to_y = turn.mirror_y ? height - 1 - y : y;
      const size_t to = turn.transposed ? (to_x * height) + to_y : (to_y * width) + to_x;
      std::memcpy(&upright[to * channels], &stored[((y * width) + x) * channels], channels);
    }
  }
  return upright;
}

Bytes ToReals(const Bytes& pixels, const PixelRange& range) {
  Bytes reals(pixels.size() * sizeof(float));
  for (size_t i = 0; i < pixels.size(); ++i) {
    const double brightness = std::to_integer<int>(pixels[i]) / 255.0;
    const auto real = static_cast<float>(range.black + ((range.white - range.black) * brightness));
    std::memcpy(&reals[i * sizeof real], &real, sizeof real);
  }
  return reals;
}

}  // namespace

Result<Input> DecodePicture(ByteView file, const model::TensorInfo& tensor,
                            const std::optional<PixelRange>& range) {
  const auto [batch, height, width, channels] = tensor.dims;
  if (batch != 1 || channels == 2 || channels > 4 || height > kMaxSide || width > kMaxSide) {
    return Fail(EINVAL,
                "a picture needs an input of 1xHxWx1, 3 or 4, but this one is {}; give a raw "
                "tensor or a .npy file",
                ShapeText(tensor.dims));
  }
  Picture picture = TRY(ReadPicture(file, /*grey=*/channels == 1));
  const Orientation turn = picture.orientation;
  PictureSize size{static_cast<int>(width), static_cast<int>(height)};
  if (turn.transposed) std::swap(size.width, size.height);
  const Bytes stored = TRY(AtSize(picture, size, static_cast<int>(channels)));
  Bytes pixels = TurnUpright(stored, size, channels, turn);
  if (!range && model::ElementSize(tensor.type) == 1) {
    return Input{std::move(pixels), {DATA_LAYOUT_NHWC, DATA_TYPE_QASYMM8}};
  }
  return Input{ToReals(pixels, range.value_or(PixelRange{})),
               {DATA_LAYOUT_NHWC, DATA_TYPE_FLOAT32}};
}

}  // namespace trinity::toolkit
