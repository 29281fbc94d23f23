// The files that `triv2 infer` reads.
#include "toolkit/input_file.h"

#include <endian.h>
#include <stb_image_write.h>
#include <zlib.h>

#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using namespace std::string_literals;

constexpr model::TensorInfo kTensor{.dims = {1, 2, 4, 3}, .type = DATA_TYPE_INT8, .scale = 1};

Result<toolkit::Input> Read(const std::string& name, const std::string& contents,
                            const model::TensorInfo& tensor = kTensor,
                            std::optional<toolkit::PixelRange> range = {}) {
  const TempDir dir;
  return toolkit::ReadInput(dir.Write(name, contents), tensor, range);
}

std::string Npy(const char* type, const char* shape, size_t bytes, const char* fortran = "False") {
  const std::string header = fmt::format(
      "{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}  \n", type, fortran, shape);
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header +
         std::string(bytes, 'x');
}

void Append(void* file, void* data, int size) {
  static_cast<std::string*>(file)->append(static_cast<const char*>(data), size);
}

std::string Png(int width, int height, int channels, const std::string& pixels) {
  std::string file;
  REQUIRE(stbi_write_png_to_func(Append, &file, width, height, channels, pixels.data(), 0) != 0);
  return file;
}

std::string ExifTags(char orientation) {
  return "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + orientation + "\0\0\0\0\0\0"s;
}

// Black, but for a white top left quarter.
std::string JpegWithOrientation(char orientation) {
  std::string pixels(size_t{32} * 16, '\0');
  for (size_t y = 0; y < 8; ++y) pixels.replace(y * 32, 16, 16, '\xFF');
  std::string file;
  REQUIRE(stbi_write_jpg_to_func(Append, &file, 32, 16, 1, pixels.data(), 100) != 0);
  return file.insert(2, "\xFF\xE1\0\x22"s + "Exif\0\0"s + ExifTags(orientation));
}

std::string BigEndian(uint32_t number) { return std::string(AsText(BytesOf(htobe32(number)))); }

std::string WithChunk(std::string png, const std::string& type, const std::string& data) {
  constexpr size_t kAfterHeader = 33;
  const std::string body = type + data;
  const uint32_t checksum = crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return png.insert(kAfterHeader, BigEndian(data.size()) + body + BigEndian(checksum));
}

// The new header replaces the old one, so that its checksum is right.
std::string HugePng() {
  const std::string header = BigEndian(30000) + BigEndian(30000) + "\x08\0\0\0\0"s;
  return WithChunk(Png(1, 1, 1, "a"), "IHDR", header).erase(8, 25);
}

TEST_CASE("A file of the tensor's size is raw, whatever it starts with") {
  const std::string contents = "\x89PNG" + std::string(20, 'x');
  CHECK(AsText(Must(Read("input.bin", contents)).bytes) == contents);
}

TEST_CASE("A .npy file gives its type and layout") {
  const auto [file, layout, type] = GENERATE(table<std::string, data_layout, data_type>({
      {Npy("|i1", "(1, 2, 4, 3)", 24), DATA_LAYOUT_NHWC, DATA_TYPE_INT8},
      {Npy("|i1", "(24,)", 24), DATA_LAYOUT_NHWC, DATA_TYPE_INT8},
      {Npy("<f4", "(2, 4, 3)", 96), DATA_LAYOUT_NHWC, DATA_TYPE_FLOAT32},
      {Npy("<f8", "(1, 3, 2, 4)", 192), DATA_LAYOUT_NCHW, DATA_TYPE_FLOAT64},
  }));
  const toolkit::Input input = Must(Read("array", file));
  CHECK(input.format.layout == layout);
  CHECK(input.format.type == type);
  CHECK(AsText(input.bytes) == std::string(size_t{24} * model::ElementSize(type), 'x'));
}

TEST_CASE("An input that would be misread is refused with the cause") {
  const auto [name, contents, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"a.bin", "short", "it has 5 bytes, but the input is 1x2x4x3 of int8, which takes 24"},
      {"a.npy", Npy("|u1", "(24,)", 24), "for pixels, save (array.astype('int16') - 128)"},
      {"a.npy", Npy("<i2", "(24,)", 48), "its dtype is int16; use astype() for int8"},
      {"a.npy", Npy(">f4", "(24,)", 96), "its dtype is '>f4'"},
      {"a.npy", Npy("|i1", "(4, 2, 3)", 24), "its shape is 4x2x3"},
      {"a.npy", Npy("|i1", "(2, 4, 3)", 24, "True"), "Fortran order"},
      {"a.npy", Npy("|i1", "(24,)", 23), "not a whole .npy file"},
      {"a.npy", Npy("|i1", "(24,)", 0).substr(0, 30), "not a whole .npy file"},
      {"a.PNG", std::string(24, 'x'), "not a whole PNG or JPEG"},
      {"a.png", Png(4, 2, 1, "abcdefgh").substr(0, 45), "damaged PNG"},
      {"a.png", HugePng(), "scale it down"},
      {"a.png", "RIFF\x20\0\0\0WEBPVP8 "s, "it is a WebP picture"},
      {"a.jpg", "\0\0\0\x18"s + "ftypheic", "it is a HEIC picture"},
      {"a.gif", "GIF89a", "it is a GIF picture"},
      {"a.bmp", "BM\x46\0\0\0\0\0\0\0\x36"s, "it is a BMP picture"},
      {"a.npy", "PK\x03\x04", "it is a ZIP archive, such as a .npz"},
  }));
  CHECK_THAT(MustFail(Read(name, contents)).reason, Mentions(name) && Mentions(cause));
}

TEST_CASE("A picture takes the tensor's size and channels") {
  std::string rgba;
  std::string rgb;
  for (int i = 0; i < 8 * 8; ++i) rgba += "abc\xFF";
  for (int i = 0; i < 2 * 4; ++i) rgb += "abc";
  const toolkit::Input input = Must(Read("picture", Png(8, 8, 4, rgba)));
  CHECK(AsText(input.bytes) == rgb);
  CHECK(input.format.type == DATA_TYPE_QASYMM8);
  CHECK_THAT(MustFail(Read("a.png", Png(8, 8, 4, rgba), {.dims = {1, 1, 1, 640}})).reason,
             Mentions("this one is 1x1x1x640"));
}

TEST_CASE("A transparent picture lies on white, unless the input has an alpha channel") {
  const std::string rgba = "\0\0\0\0"s + "\0\x40\xFF\x80"s;
  const std::string file = Png(2, 1, 4, rgba);
  CHECK(AsText(Must(Read("a.png", file, {.dims = {1, 1, 2, 3}})).bytes) ==
        "\xFF\xFF\xFF\x7F\x9F\xFF");
  CHECK(AsText(Must(Read("a.png", file, {.dims = {1, 1, 2, 4}})).bytes) == rgba);
}

TEST_CASE("Real values that would saturate the input draw a warning") {
  const std::string file = Png(4, 2, 1, "\0\0\0\0\0\0\xFF\xFF"s);
  CHECK(Must(Read("a.png", file, kTensor, {{-128, 128}})).warning.empty());
  CHECK(Must(Read("a.png", file, kTensor, {{0, 255}})).warning ==
        "25% of its values lie outside the input's range of -128 to 127");
}

TEST_CASE("A PNG picture is turned as its EXIF chunk says") {
  const std::string file = WithChunk(Png(2, 1, 1, "ab"), "eXIf", ExifTags(2));
  CHECK(AsText(Must(Read("a.png", file, {.dims = {1, 1, 2, 1}})).bytes) == "ba");
}

TEST_CASE("A PNG picture with any one bit flipped, or cut short, is refused") {
  const std::string whole =
      WithChunk(WithChunk(Png(4, 2, 1, "abcdefgh"), "eXIf", ExifTags(2)), "tRNS", "\0a"s);
  const auto decodes = [](const std::string& file) {
    return toolkit::DecodePicture(TextBytes(file), kTensor, {}).has_value();
  };
  REQUIRE(decodes(whole));
  for (size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    CAPTURE(bit, whole.size());
    std::string file = whole;
    file[bit / 8] = static_cast<char>(file[bit / 8] ^ (1 << (bit % 8)));
    CHECK_FALSE(decodes(file));
    CHECK_FALSE(decodes(whole.substr(0, bit / 8)));
  }
}

TEST_CASE("Colours are weighted for a grey input, and a transparent one counts as white") {
  const std::string file =
      WithChunk(Png(3, 1, 3, "\xFF\0\0\0\xFF\0\1\2\3"s), "tRNS", "\0\1\0\2\0\3"s);
  CHECK(AsText(Must(Read("a.png", file, {.dims = {1, 1, 3, 1}})).bytes) == "\x4C\x95\xFF");
}

TEST_CASE("Pixels are 0 to 1 for a float input, unless a range is given") {
  const model::TensorInfo tensor{.dims = {1, 1, 2, 1}, .type = DATA_TYPE_FLOAT32};
  const std::string file = Png(2, 1, 1, "\0\xFF"s);
  using Pair = std::array<float, 2>;
  CHECK(Load<Pair>(Must(Read("a.png", file, tensor)).bytes) == Pair{0, 1});
  CHECK(Load<Pair>(Must(Read("a.png", file, tensor, {{-1, 3}})).bytes) == Pair{-1, 3});
}

TEST_CASE("A photograph is turned as its EXIF orientation says") {
  // The corner to which the stored top left belongs: 0 and 1 are the top row, 2 and 3 the bottom.
  const auto [orientation, corner] =
      GENERATE(table<int, int>({{1, 0}, {2, 1}, {3, 3}, {4, 2}, {5, 0}, {6, 1}, {7, 3}, {8, 2}}));
  const std::string file = JpegWithOrientation(static_cast<char>(orientation));
  const uint32_t width = orientation < 5 ? 32 : 16;
  const Bytes pixels = Must(Read("a.jpg", file, {.dims = {1, 512 / width, width, 1}})).bytes;
  const std::array corners{pixels[0], pixels[width - 1], pixels[512 - width], pixels[511]};
  for (int i = 0; i < 4; ++i) CHECK((corners[i] > std::byte{128}) == (i == corner));
}

}  // namespace
}  // namespace trinity::test
