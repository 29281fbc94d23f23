#include <endian.h>
#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stb_image_resize.h>

#include <memory>

#include "cli/input_file.h"
#include "cli/listing.h"

namespace trinity::cli {
namespace {

constexpr int64_t kMaxPixels = int64_t{1} << 27;
constexpr uint32_t kMaxSide = 1 << 15;

// Cameras store what the sensor saw, and note in EXIF how to turn it: 1 is upright.
struct Orientation {
  bool transposed = false;
  bool mirror_x = false;  // of the stored picture
  bool mirror_y = false;
};

// libexif finds the tags in a JPEG file itself, but knows nothing of PNG's chunks.
Bytes ExifOfPng(ByteView file) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kFrameBytes = 12;  // length, type and checksum
  for (ByteView rest = file.subspan(std::min(kSignatureBytes, file.size()));
       rest.size() >= kFrameBytes;) {
    const size_t length = be32toh(Load<uint32_t>(rest));
    if (length > rest.size() - kFrameBytes) break;
    if (AsText(rest.subspan(4, 4)) == "eXIf") {
      const std::string block = std::string("Exif\0\0", 6).append(AsText(rest.subspan(8, length)));
      return {TextBytes(block).begin(), TextBytes(block).end()};
    }
    rest = rest.subspan(kFrameBytes + length);
  }
  return {};
}

Orientation ReadOrientation(ByteView file) {
  const Bytes block = AsText(file).starts_with("\x89PNG") ? ExifOfPng(file) : Bytes();
  const ByteView tags = block.empty() ? file : block;
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(tags.data()), tags.size()),
      exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return {};
  const int code = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return {.transposed = code >= 5 && code <= 8,
          .mirror_x = code == 2 || code == 3 || code == 7 || code == 8,
          .mirror_y = code == 3 || code == 4 || code == 6 || code == 7};
}

struct Size {
  int width = 0;
  int height = 0;

  size_t pixels() const { return static_cast<size_t>(width) * height; }
  bool operator==(const Size&) const = default;
};

// Drops the alpha that follows each pixel, in place. Under transparency there is often only black,
// so the picture goes on white, as viewers show it.
void FlattenOnWhite(stbi_uc* pixels, size_t count, size_t channels) {
  for (size_t i = 0; i < count; ++i) {
    const stbi_uc* pixel = &pixels[i * (channels + 1)];
    const int alpha = pixel[channels];
    for (size_t c = 0; c < channels; ++c) {
      pixels[(i * channels) + c] = 255 - ((((255 - pixel[c]) * alpha) + 127) / 255);
    }
  }
}

Result<Bytes> DecodeAtSize(const stbi_uc* file, int file_size, Size wanted, int channels) {
  Size size;
  if (stbi_info_from_memory(file, file_size, &size.width, &size.height, nullptr) != 0 &&
      size.pixels() > kMaxPixels) {
    return Fail(EFBIG, "it has {}x{} pixels, and the limit is {}; scale it down", size.width,
                size.height, kMaxPixels);
  }
  const bool flatten = channels != 4;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(file, file_size, &size.width, &size.height, nullptr,
                            channels + (flatten ? 1 : 0)),
      stbi_image_free);
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    return Fail(EINVAL, "it is not a whole PNG or JPEG picture ({})", reason ? reason : "damaged");
  }
  if (flatten) FlattenOnWhite(pixels.get(), size.pixels(), channels);
  Bytes result(wanted.pixels() * channels);
  auto* target = reinterpret_cast<stbi_uc*>(result.data());
  if (size == wanted) {
    std::memcpy(target, pixels.get(), result.size());
  } else if (stbir_resize_uint8(pixels.get(), size.width, size.height, 0, target, wanted.width,
                                wanted.height, 0, channels) == 0) {
    return Fail(ENOMEM, "there is not enough memory to resize it");
  }
  return result;
}

Bytes TurnUpright(const Bytes& stored, Size size, size_t channels, Orientation turn) {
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
  const auto* data = reinterpret_cast<const stbi_uc*>(file.data());
  const auto data_size = static_cast<int>(std::min<size_t>(file.size(), INT32_MAX));
  const Orientation turn = ReadOrientation(file);
  Size size{static_cast<int>(width), static_cast<int>(height)};
  if (turn.transposed) std::swap(size.width, size.height);
  const Bytes stored = TRY(DecodeAtSize(data, data_size, size, static_cast<int>(channels)));
  Bytes pixels = TurnUpright(stored, size, channels, turn);
  if (!range && model::ElementSize(tensor.type) == 1) {
    return Input{std::move(pixels), {DATA_LAYOUT_NHWC, DATA_TYPE_QASYMM8}};
  }
  return Input{ToReals(pixels, range.value_or(PixelRange{})),
               {DATA_LAYOUT_NHWC, DATA_TYPE_FLOAT32}};
}

}  // namespace trinity::cli
