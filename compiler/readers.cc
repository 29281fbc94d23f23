// Chooses the reader for a file by its first bytes.
#include "base/file_format.h"
#include "compiler/circle/reader.h"
#include "compiler/compiler.h"
#include "compiler/tflite/reader.h"
#include "model/tvn.h"

namespace trinity::model {
namespace {

// ONNX has no mark. It is a protocol buffer that starts with a small version number, in field 1,
// and goes on with its producer, its graph or its sets of operators.
bool MayBeOnnx(ByteView file) {
  const std::string_view start = AsText(file).substr(0, 3);
  return start.size() == 3 && start[0] == 0x08 && start[1] >= 3 && start[1] < 32 &&
         (start[2] == 0x12 || start[2] == 0x3A || start[2] == 0x42);
}

}  // namespace

bool IsTflite(ByteView bytes) { return tflite::HasMark(bytes); }

bool IsSourceModel(ByteView bytes) { return IsTflite(bytes) || circle::HasMark(bytes); }

CompileResult<Graph> ReadGraph(ByteView file, std::string_view signature) {
  if (IsTflite(file)) return tflite::Read(file, signature);
  if (circle::HasMark(file)) return circle::Read(file, signature);
  if (ParseHeader(file)) {
    return Fail(EINVAL, "not a .tflite model, but a .tvn file, which is compiled already");
  }
  std::optional<std::string_view> format = FormatOf(file);
  if (!format && MayBeOnnx(file)) format = "an ONNX model";
  if (format && format->find("ONNX") != std::string_view::npos) {
    return Fail(
        EINVAL,
        "not a .tflite model, but {}; onnx2tf converts one to a quantized .tflite file, and "
        "ONE to a .circle file",
        *format);
  }
  if (format) return Fail(EINVAL, "not a .tflite model, but {}", *format);
  return Fail(EINVAL, "not a .tflite model (no TFL3 mark); TensorFlow's TFLiteConverter makes one");
}

}  // namespace trinity::model
