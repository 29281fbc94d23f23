#include "toolkit/picture_file.h"

#include <libexif/exif-data.h>
#include <spng.h>
#include <stb_image.h>

#include <algorithm>
#include <memory>

namespace trinity::toolkit {
namespace {

constexpr size_t kMaxPixels = size_t{1} << 27;

Status CheckPixelCount(PictureSize size) {
  if (size.pixels() <= kMaxPixels) return {};
  return Fail(EFBIG, "it has {}x{} pixels, and the limit is {}; scale it down", size.width,
              size.height, kMaxPixels);
}

// Takes a JPEG file, or an EXIF block.
Orientation ReadOrientation(ByteView tags) {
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

// From RGBA to grey and alpha, with the weights of BT.601.
void DropColour(Bytes& pixels) {
  const auto at = [&](size_t i) { return std::to_integer<int>(pixels[i]); };
  for (size_t i = 0; i < pixels.size(); i += 4) {
    pixels[i / 2] =
        static_cast<std::byte>(((77 * at(i)) + (150 * at(i + 1)) + (29 * at(i + 2))) >> 8);
    pixels[(i / 2) + 1] = pixels[i + 3];
  }
  pixels.resize(pixels.size() / 2);
}

Status CheckPng(int error) {
  if (error == SPNG_OK) return {};
  return Fail(EINVAL, "it is a damaged PNG picture ({})", spng_strerror(error));
}

Result<Picture> ReadPng(ByteView file, bool grey) {
  const std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> png(spng_ctx_new(0), spng_ctx_free);
  if (!png) return Fail(ENOMEM, "there is not enough memory to decode it");
  // The optional chunks count too, since they hold the transparency and the orientation.
  TRY(CheckPng(spng_set_crc_action(png.get(), SPNG_CRC_ERROR, SPNG_CRC_ERROR)));
  TRY(CheckPng(spng_set_png_buffer(png.get(), file.data(), file.size())));
  spng_ihdr header{};
  TRY(CheckPng(spng_get_ihdr(png.get(), &header)));
  Picture picture{{static_cast<int>(header.width), static_cast<int>(header.height)}};
  TRY(CheckPixelCount(picture.size));
  picture.pixels.resize(picture.size.pixels() * 4);
  TRY(CheckPng(spng_decode_image(png.get(), picture.pixels.data(), picture.pixels.size(),
                                 SPNG_FMT_RGBA8, SPNG_DECODE_TRNS)));
  TRY(CheckPng(spng_decode_chunks(png.get())));
  // libspng forgives a file that ends within its last checksum.
  if (AsText(file).rfind("IEND\xAE\x42\x60\x82") == std::string_view::npos) {
    TRY(CheckPng(SPNG_IO_EOF));
  }
  if (spng_exif exif{}; spng_get_exif(png.get(), &exif) == SPNG_OK) {
    const std::string block = std::string("Exif\0\0", 6).append(exif.data, exif.length);
    picture.orientation = ReadOrientation(TextBytes(block));
  }
  if (grey) DropColour(picture.pixels);
  return picture;
}

Result<Picture> ReadJpeg(ByteView file, bool grey) {
  const auto* data = reinterpret_cast<const stbi_uc*>(file.data());
  const auto data_size = static_cast<int>(std::min<size_t>(file.size(), INT32_MAX));
  PictureSize size;
  if (stbi_info_from_memory(data, data_size, &size.width, &size.height, nullptr) != 0) {
    TRY(CheckPixelCount(size));
  }
  const int channels = grey ? 2 : 4;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(data, data_size, &size.width, &size.height, nullptr, channels),
      stbi_image_free);
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    return Fail(EINVAL, "it is not a whole PNG or JPEG picture ({})", reason ? reason : "damaged");
  }
  const ByteView bytes = std::as_bytes(std::span(pixels.get(), size.pixels() * channels));
  return Picture{size, {bytes.begin(), bytes.end()}, ReadOrientation(file)};
}

}  // namespace

Result<Picture> ReadPicture(ByteView file, bool grey) {
  return AsText(file).starts_with("\x89PNG") ? ReadPng(file, grey) : ReadJpeg(file, grey);
}

}  // namespace trinity::toolkit
