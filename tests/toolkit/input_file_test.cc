// The files that `triv2 infer` reads.
#include "toolkit/input_file.h"

#include <endian.h>
#include <stb_image_write.h>
#include <zlib.h>

#include <cstring>

#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using namespace std::string_literals;

constexpr model::TensorInfo kTensor{.dims = {1, 2, 4, 3}, .type = DATA_TYPE_INT8, .scale = 1};

using toolkit::PixelRange;
using Origin = toolkit::PixelScale::Origin;

toolkit::ModelEdge EdgeOf(const model::TensorInfo& tensor,
                          model::LayerTable::Meaning meaning = {}) {
  return {tensor,
          {.shape = {tensor.dims.begin(), tensor.dims.end()}, .meaning = std::move(meaning)}};
}

toolkit::InputFile FileOf(const std::string& name, const std::string& contents) {
  const ByteView bytes = TextBytes(contents);
  return {name, {bytes.begin(), bytes.end()}};
}

Result<toolkit::Input> Read(const std::string& name, const std::string& contents,
                            const model::TensorInfo& tensor = kTensor,
                            const PixelRange& range = {}) {
  return toolkit::DecodeInput(FileOf(name, contents), EdgeOf(tensor), range);
}

std::string Npy(const char* type, const char* shape, const std::string& data,
                const char* fortran = "False") {
  const std::string header = fmt::format(
      "{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}  \n", type, fortran, shape);
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string Npy(const char* type, const char* shape, size_t bytes) {
  return Npy(type, shape, std::string(bytes, 'x'));
}

std::vector<float> Floats(const Result<toolkit::Input>& input) {
  const Bytes bytes = Must(input).bytes;
  std::vector<float> floats(bytes.size() / sizeof(float));
  std::memcpy(floats.data(), bytes.data(), bytes.size());
  return floats;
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

// One row of grey.
std::string PngOf16Bits(const std::vector<uint16_t>& greys) {
  std::string row(1, '\0');
  for (const uint16_t grey : greys) row += BigEndian(grey).substr(2);
  std::string packed(compressBound(row.size()), '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(row.data()), row.size());
  const std::string header = BigEndian(greys.size()) + BigEndian(1) + "\x10\0\0\0\0"s;
  std::string png = WithChunk(Png(1, 1, 1, "a").substr(0, 33), "IEND", "");
  return WithChunk(WithChunk(png, "IDAT", packed.substr(0, size)), "IHDR", header).erase(8, 25);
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
      {"a.npy", Npy("<c8", "(24,)", 192), "its dtype is c8"},
      {"a.npy", Npy("|i1", "(4, 2, 3)", 24), "its shape is 4x2x3"},
      {"a.jpg", JpegWithOrientation(1).substr(0, JpegWithOrientation(1).size() - 5),
       "it ends too soon"},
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
  const std::string prefix = GENERATE(""s, "Exif\0\0"s);
  const std::string file = WithChunk(Png(2, 1, 1, "ab"), "eXIf", prefix + ExifTags(2));
  CHECK(AsText(Must(Read("a.png", file, {.dims = {1, 1, 2, 1}})).bytes) == "ba");
}

TEST_CASE("A PNG picture with any one bit flipped, or cut short, is refused") {
  const std::string whole =
      WithChunk(WithChunk(Png(4, 2, 1, "abcdefgh"), "eXIf", ExifTags(2)), "tRNS", "\0a"s);
  const auto decodes = [](const std::string& file) { return Read("a.png", file).has_value(); };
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

TEST_CASE("A float input's pixel range comes from the model, or must be given") {
  const model::TensorInfo tensor{.dims = {1, 1, 2, 1}, .type = DATA_TYPE_FLOAT32};
  const toolkit::InputFile file = FileOf("a.png", Png(2, 1, 1, "\0\xFF"s));
  const auto decode = [&](const model::LayerTable::Meaning& meaning, const PixelRange& given = {}) {
    return toolkit::DecodeInput(file, EdgeOf(tensor, meaning), given);
  };
  const auto quantizing = [&](data_type type, float scale, int32_t zero_point) {
    return decode({.quantizer = {{type, scale, zero_point}}});
  };
  using Pair = std::vector<float>;
  CHECK(Floats(quantizing(DATA_TYPE_INT8, 0.98F, -128)) == Pair{0, 255});
  CHECK(Floats(quantizing(DATA_TYPE_INT8, 1.0F / 255, -128)) == Pair{0, 1});
  CHECK(Floats(quantizing(DATA_TYPE_UINT8, 0.0078F, 127)) == Pair{-1, 1});
  CHECK(Floats(quantizing(DATA_TYPE_INT16, 255.0F / 32767, 0)) == Pair{0, 255});
  CHECK(Floats(decode({{{-2, 2}}, {{DATA_TYPE_INT8, 1, -128}}})) == Pair{-2, 2});
  CHECK(Floats(decode({{{-2, 2}}}, {{-1, 3}})) == Pair{-1, 3});
  for (const auto& open : {decode({}), quantizing(DATA_TYPE_INT8, 0.0187F, -14),
                           quantizing(DATA_TYPE_INT16, 1.0F / 32767, 0)}) {
    CHECK(MustFail(open).code == toolkit::kNeedsPixelRange);
  }
}

TEST_CASE("An integer input heeds only the metadata that agrees with it") {
  const auto scale = [](model::TensorInfo tensor, PixelRange stated) {
    return Must(toolkit::ChoosePixelScale(EdgeOf(tensor, {std::move(stated)}), {}));
  };
  const model::TensorInfo centred{.type = DATA_TYPE_UINT8, .zero_point = 128, .scale = 1.0F / 128};
  CHECK(scale(centred, {{-1, 1}}).origin == Origin::kInputType);
  CHECK(scale(centred, {{0, 255}}).origin == Origin::kInputType);
  CHECK(scale(centred, {{-1, 1}, {-0.8, 0.9}, {-0.7, 0.6}}).origin == Origin::kMetadata);
  CHECK(scale({.type = DATA_TYPE_INT16, .scale = 3e-5F}, {{0, 1}}).range == PixelRange{{0, 1}});
  CHECK(scale({.type = DATA_TYPE_INT32}, {}).range == PixelRange{{0, 255}});
}

TEST_CASE("Each channel may have its own range, also where the channels come first") {
  const std::string file = Png(2, 2, 3, "\xFF\0\0\0\xFF\0\0\0\xFF\xFF\xFF\xFF"s);
  const PixelRange range{{0, 1}, {2, 3}, {4, 5}};
  CHECK(Floats(Read("a.png", file, {.dims = {1, 2, 2, 3}, .type = DATA_TYPE_FLOAT32}, range)) ==
        std::vector<float>{1, 2, 4, 0, 3, 4, 0, 2, 5, 1, 3, 5});
  CHECK(Floats(Read("a.png", file, {.dims = {1, 3, 2, 2}, .type = DATA_TYPE_FLOAT32}, range)) ==
        std::vector<float>{1, 0, 0, 1, 2, 3, 2, 3, 4, 4, 5, 5});
  CHECK_THAT(MustFail(Read("a.png", file, {.dims = {1, 2, 2, 1}}, range)).reason,
             Mentions("3 pairs, but the input has 1"));
}

TEST_CASE("A PNG picture of 16 bits keeps them, also when it is resized") {
  const model::TensorInfo tensor{.dims = {1, 1, 2, 1}, .type = DATA_TYPE_FLOAT32};
  CHECK(Floats(Read("a.png", PngOf16Bits({1001, 1002}), tensor, {{0, 65535}})) ==
        std::vector<float>{1001, 1002});
  CHECK(Floats(Read("a.png", PngOf16Bits({77, 77, 77, 77, 77}), tensor, {{0, 65535}})) ==
        std::vector<float>{77, 77});
  const model::TensorInfo narrow{.dims = {1, 1, 2, 1}, .type = DATA_TYPE_INT8, .scale = 1};
  const toolkit::Input input = Must(Read("a.png", PngOf16Bits({257, 65535}), narrow));
  CHECK(AsText(Must(toolkit::StoredValues(input, narrow))) == "\x81\x7F");
}

TEST_CASE("A PNG picture may have any number of text chunks") {
  std::string file = Png(2, 1, 1, "ab");
  for (int i = 0; i < 1100; ++i) file = WithChunk(file, "tEXt", "key\0text"s);
  CHECK(AsText(Must(Read("a.png", file, {.dims = {1, 1, 2, 1}})).bytes) == "ab");
}

TEST_CASE("A .npy file may be in Fortran order, big-endian or of float16") {
  CHECK(AsText(Must(Read("a.npy", Npy("|i1", "(2, 2, 3)", "agdjbhekcifl", "True"),
                         {.dims = {1, 2, 2, 3}, .type = DATA_TYPE_INT8}))
                   .bytes) == "abcdefghijkl");
  const model::TensorInfo reals{.dims = {1, 1, 1, 3}, .type = DATA_TYPE_FLOAT32};
  CHECK(Floats(Read("a.npy", Npy(">f4", "(3,)", "\x3F\x80\0\0\xC0\0\0\0\0\0\0\0"s), reals)) ==
        std::vector<float>{1, -2, 0});
  const std::vector<float> halves{-1.5F, 65504, 0x1p-24F};
  CHECK(Floats(Read("a.npy", Npy("<f2", "(3,)", "\0\xBE\xFF\x7B\x01\0"s), reals)) == halves);
  CHECK(Floats(Read("a.npy", Npy(">f2", "(3,)", "\xBE\0\x7B\xFF\0\x01"s), reals)) == halves);
}

TEST_CASE("A .npy file may have the model's own shape of five axes") {
  const toolkit::ModelEdge edge{{.dims = {6, 2, 2, 2}, .type = DATA_TYPE_INT8},
                                {.shape = {2, 3, 2, 2, 2}}};
  CHECK(toolkit::DecodeInput(FileOf("a.npy", Npy("|i1", "(2, 3, 2, 2, 2)", 48)), edge, {}));
  MustFail(toolkit::DecodeInput(FileOf("a.npy", Npy("|i1", "(3, 2, 2, 2, 2)", 48)), edge, {}));
}

TEST_CASE("With a range, an array of uint8 holds pixels") {
  const model::TensorInfo tensor{.dims = {1, 1, 2, 1}, .type = DATA_TYPE_FLOAT32};
  CHECK(Floats(Read("a.npy", Npy("|u1", "(2,)", "\0\xFF"s), tensor, {{-1, 1}})) ==
        std::vector<float>{-1, 1});
}

TEST_CASE("A file settles the sizes that a model leaves open") {
  using Sizes = std::vector<int64_t>;
  const auto [name, contents, open, settled] =
      GENERATE(table<std::string, std::string, Sizes, Sizes>({
          {"a.png", Png(4, 2, 1, "abcdefgh"), {-1, -1, -1, 3}, {1, 2, 4, 3}},
          {"a.png", Png(4, 2, 1, "abcdefgh"), {1, 3, -1, -1}, {1, 3, 2, 4}},
          {"a.png", Png(4, 2, 1, "abcdefgh"), {1, -1, -1, -1}, {}},
          {"a.jpg", JpegWithOrientation(6), {1, -1, -1, 1}, {1, 32, 16, 1}},
          {"a.npy", Npy("<f4", "(5, 6, 3)", 0), {-1, -1, -1, 3}, {1, 5, 6, 3}},
          {"a.npy", Npy("<f4", "(4, 7)", 0), {-1, 7}, {4, 7}},
          {"a.npy", Npy("<f4", "(90,)", 0), {1, -1, -1, 3}, {}},
          {"a.bin", std::string(120, 'x'), {-1, -1, 3}, {1, 10, 3}},
          {"a.bin", std::string(120, 'x'), {1, -1, -1, 3}, {}},
      }));
  CHECK(Must(toolkit::ShapeFromFile(FileOf(name, contents), {open, 4})).value_or(Sizes()) ==
        settled);
}

TEST_CASE("A photograph is turned as its EXIF orientation says") {
  // The corner to which the stored top left belongs: 0 and 1 are the top row, 2 and 3 the bottom.
  const auto [orientation, corner] =
      GENERATE(table<int, int>({{1, 0}, {2, 1}, {3, 3}, {4, 2}, {5, 0}, {6, 1}, {7, 3}, {8, 2}}));
  std::string file = JpegWithOrientation(static_cast<char>(orientation));
  if (GENERATE(false, true)) file.insert(2, "\xFF\xFE\0\x0B"s + "a comment");
  const uint32_t width = orientation < 5 ? 32 : 16;
  const Bytes pixels = Must(Read("a.jpg", file, {.dims = {1, 512 / width, width, 1}})).bytes;
  const std::array corners{pixels[0], pixels[width - 1], pixels[512 - width], pixels[511]};
  for (int i = 0; i < 4; ++i) CHECK((corners[i] > std::byte{128}) == (i == corner));
}

}  // namespace
}  // namespace trinity::test
