#include "base/file_format.h"

#include <algorithm>
#include <array>

namespace trinity {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;  // a ? stands for any byte
  std::string_view format;
};

// The first that matches decides.
constexpr auto kSignatures = std::to_array<Signature>({
    {"\x89PNG", "a PNG picture"},
    {"\xFF\xD8\xFF", "a JPEG picture"},
    {"GIF8?a", "a GIF picture"},
    {"BM????\0\0\0\0"sv, "a BMP picture"},
    {"RIFF????WEBP", "a WebP picture"},
    {"II*\0"sv, "a TIFF picture"},
    {"MM\0*"sv, "a TIFF picture"},
    {"????ftypavi", "an AVIF picture"},
    {"????ftyphe", "a HEIC picture"},
    {"????ftypmif1", "a HEIF picture"},
    {"\0\0\0\x0CJXL "sv, "a JPEG XL picture"},
    {"\0\0\0\x0CjP  "sv, "a JPEG 2000 picture"},
    {"P5\n", "a PGM picture"},
    {"P6\n", "a PPM picture"},
    {"<svg", "an SVG picture"},
    {"????ftyp", "an MP4 or QuickTime video"},
    {"RIFF????WAVE", "a WAV sound file"},
    {"fLaC", "a FLAC sound file"},
    {"OggS", "an Ogg media file"},
    {"\x93NUMPY", "a .npy array"},
    {"????TFL3", "a .tflite model"},
    {"????CIR0", "a .circle model"},
    {"\x08?\x12\x07pytorch", "an ONNX model"},
    {"\x08?\x12\x07tf2onnx", "an ONNX model"},
    {"????ORTM", "an ONNX Runtime model"},
    {"????ET12", "an ExecuTorch program"},
    {"RKNN", "a model that is compiled for Rockchip's NPU"},
    {"CYPTRKNN", "a model that is compiled for Rockchip's NPU"},
    {"VPMN", "a model that is compiled for VeriSilicon's NPU"},
    {"\x01HEF", "a model that is compiled for Hailo's NPU"},
    {"ftrt", "a TensorRT engine"},
    {"\x89HDF\r\n", "an HDF5 file, such as a Keras .h5 model"},
    {"PK\x03\x04", "a ZIP archive, such as a .npz, .keras, .pt or .xlsx file"},
    {"\x1F\x8B\x08", "a gzip archive"},
    {"%PDF-", "a PDF document"},
    {"{\\rtf", "an RTF document"},
    {"<?xml", "an XML document"},
    {"<!DOCTYPE html", "an HTML page"},
    {"<!doctype html", "an HTML page"},
    {"<html", "an HTML page"},
    {"version https://git-lfs", "a Git LFS pointer, whose file `git lfs pull` fetches"},
});

}  // namespace

std::optional<std::string_view> FormatOf(ByteView file) {
  const auto agree = [](char wanted, char found) { return wanted == '?' || wanted == found; };
  for (const auto& [start, format] : kSignatures) {
    if (std::ranges::equal(start, AsText(file).substr(0, start.size()), agree)) return format;
  }
  return std::nullopt;
}

}  // namespace trinity
