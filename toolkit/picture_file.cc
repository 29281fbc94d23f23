#include "toolkit/picture_file.h"

#include <endian.h>
#include <libexif/exif-data.h>
#include <spng.h>
#include <stb_image.h>
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <optional>

namespace trinity::toolkit {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPngSignature = "\x89PNG";
constexpr std::string_view kExifPrefix = "Exif\0\0"sv;
constexpr size_t kMaxPixels = size_t{1} << 27;

Status CheckPixelCount(PictureSize size) {
  if (size.pixels() <= kMaxPixels) return {};
  return Fail(EFBIG, "it has {}x{} pixels, and the limit is {}; scale it down", size.width,
              size.height, kMaxPixels);
}

// The block of a PNG file should lack the prefix that a JPEG file's has, but some writers keep it.
Orientation ReadOrientation(std::string_view block) {
  const std::string tags =
      std::string(block.starts_with(kExifPrefix) ? "" : kExifPrefix).append(block);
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
template <class Sample>
void DropColour(std::vector<Sample>& samples) {
  for (size_t i = 0; i < samples.size(); i += 4) {
    samples[i / 2] = ((77 * samples[i]) + (150 * samples[i + 1]) + (29 * samples[i + 2])) >> 8;
    samples[(i / 2) + 1] = samples[i + 3];
  }
  samples.resize(samples.size() / 2);
}

Status CheckPng(int error) {
  if (error == SPNG_OK) return {};
  return Fail(EINVAL, "it is a damaged PNG picture ({})", spng_strerror(error));
}

struct Png {
  Bytes essentials;  // the file without the chunks that do not change its pixels
  Orientation orientation;
};

// libspng would refuse a valid file for the number or the contents of its optional chunks.
Result<Png> SortChunks(ByteView file) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kFraming = 12;  // the length, the type and the checksum
  ByteView rest = file.subspan(std::min(kSignatureBytes, file.size()));
  Png png{Bytes(file.begin(), rest.begin())};
  for (std::string_view type; type != "IEND";) {
    const uint64_t length = rest.size() < kFraming ? 0 : be32toh(Load<uint32_t>(rest));
    if (kFraming + length > rest.size()) TRY(CheckPng(SPNG_IO_EOF));
    const ByteView chunk = rest.first(kFraming + length);
    const ByteView checked = chunk.subspan(4, 4 + length);
    if (crc32_z(0, reinterpret_cast<const Bytef*>(checked.data()), checked.size()) !=
        be32toh(Load<uint32_t>(chunk.last(4)))) {
      TRY(CheckPng(SPNG_ECHUNK_CRC));
    }
    type = AsText(checked.first(4));
    if (type == "eXIf") png.orientation = ReadOrientation(AsText(checked.subspan(4)));
    const bool is_optional = type[0] >= 'a';
    if (!is_optional || type == "tRNS") {
      png.essentials.insert(png.essentials.end(), chunk.begin(), chunk.end());
    }
    rest = rest.subspan(chunk.size());
  }
  return png;
}

template <class Sample>
Status DecodePng(spng_ctx* decoder, bool grey, Picture& picture) {
  auto& samples = picture.samples.emplace<std::vector<Sample>>(picture.size.pixels() * 4);
  TRY(CheckPng(spng_decode_image(decoder, samples.data(), samples.size() * sizeof(Sample),
                                 sizeof(Sample) == 1 ? SPNG_FMT_RGBA8 : SPNG_FMT_RGBA16,
                                 SPNG_DECODE_TRNS)));
  if (grey) DropColour(samples);
  return {};
}

enum class Wanted : uint8_t { kSize, kGrey, kColour };

Result<Picture> ReadPng(ByteView file, Wanted wanted) {
  const Png png = TRY(SortChunks(file));
  const std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> decoder(spng_ctx_new(0), spng_ctx_free);
  if (!decoder) return Fail(ENOMEM, "there is not enough memory to decode it");
  TRY(CheckPng(spng_set_png_buffer(decoder.get(), png.essentials.data(), png.essentials.size())));
  spng_ihdr header{};
  TRY(CheckPng(spng_get_ihdr(decoder.get(), &header)));
  Picture picture{.size = {static_cast<int>(header.width), static_cast<int>(header.height)},
                  .orientation = png.orientation};
  TRY(CheckPixelCount(picture.size));
  if (wanted == Wanted::kSize) return picture;
  const auto decode = header.bit_depth == 16 ? DecodePng<uint16_t> : DecodePng<uint8_t>;
  TRY(decode(decoder.get(), wanted == Wanted::kGrey, picture));
  return picture;
}

Failure NoWholePicture(const char* reason) {
  return Fail(EINVAL, "it is not a whole PNG or JPEG picture ({})", reason ? reason : "damaged");
}

// Walks the segments before the pixels, since libexif expects them in one order. It also looks for
// the end mark, without which later versions of stb would make up the missing pixels.
Result<Orientation> SurveyJpeg(std::string_view file) {
  constexpr std::string_view kExifSegment = "\xFF\xE1";
  constexpr std::string_view kStartOfScan = "\xFF\xDA";
  constexpr std::string_view kEndMark = "\xFF\xD9";
  std::optional<Orientation> orientation;
  std::string_view rest = file.substr(2);
  while (rest.size() >= 4 && !rest.starts_with(kStartOfScan)) {
    // Padding may lie between segments.
    if (rest[0] != '\xFF' || rest[1] == '\xFF') {
      rest.remove_prefix(1);
      continue;
    }
    const size_t length = be16toh(Load<uint16_t>(TextBytes(rest.substr(2))));
    const std::string_view contents = rest.substr(4, length - 2);
    if (!orientation && rest.starts_with(kExifSegment) && contents.starts_with(kExifPrefix)) {
      orientation = ReadOrientation(contents);
    }
    rest.remove_prefix(4 + contents.size());
  }
  if (rest.find(kEndMark) == std::string_view::npos) return NoWholePicture("it ends too soon");
  return orientation.value_or(Orientation());
}

Result<Picture> ReadJpeg(ByteView file, Wanted wanted) {
  const auto* data = reinterpret_cast<const stbi_uc*>(file.data());
  const auto data_size = static_cast<int>(std::min<size_t>(file.size(), INT32_MAX));
  Picture picture;
  PictureSize& size = picture.size;
  if (stbi_info_from_memory(data, data_size, &size.width, &size.height, nullptr) == 0) {
    return NoWholePicture(stbi_failure_reason());
  }
  TRY(CheckPixelCount(size));
  picture.orientation = TRY(SurveyJpeg(AsText(file)));
  if (wanted == Wanted::kSize) return picture;
  const int channels = wanted == Wanted::kGrey ? 2 : 4;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(data, data_size, &size.width, &size.height, nullptr, channels),
      stbi_image_free);
  if (!pixels) return NoWholePicture(stbi_failure_reason());
  picture.samples = std::vector<uint8_t>(pixels.get(), pixels.get() + (size.pixels() * channels));
  return picture;
}

Result<Picture> ReadEither(ByteView file, Wanted wanted) {
  return AsText(file).starts_with(kPngSignature) ? ReadPng(file, wanted) : ReadJpeg(file, wanted);
}

}  // namespace

Result<Picture> ReadPicture(ByteView file, bool grey) {
  return ReadEither(file, grey ? Wanted::kGrey : Wanted::kColour);
}

Result<PictureSize> UprightSizeOf(ByteView file) {
  const Picture picture = TRY(ReadEither(file, Wanted::kSize));
  const auto [width, height] = picture.size;
  return picture.orientation.transposed ? PictureSize{height, width} : picture.size;
}

}  // namespace trinity::toolkit
