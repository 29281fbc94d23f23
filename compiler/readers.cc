// Chooses the reader for a file by its first bytes.
#include "base/file_format.h"
#include "compiler/compiler.h"
#include "compiler/tflite/reader.h"

namespace trinity::model {
namespace {

bool IsCircle(ByteView file) { return file.size() >= 8 && AsText(file).substr(4, 4) == "CIR0"; }

}  // namespace

bool IsTflite(ByteView bytes) { return tflite::HasMark(bytes); }

bool IsSourceModel(ByteView bytes) { return IsTflite(bytes) || IsCircle(bytes); }

CompileResult<Graph> ReadGraph(ByteView file, std::string_view signature) {
  if (IsTflite(file)) return tflite::Read(file, signature);
  if (IsCircle(file)) {
    return Unfit(
        "this is a .circle model, the format of Samsung's ONE compiler; bring the original from "
        "before ONE, as a quantized .tflite");
  }
  if (const auto format = FormatOf(file)) {
    return Fail(EINVAL, "not a .tflite model, but {}", *format);
  }
  return Fail(EINVAL, "not a .tflite model (no TFL3 mark); TensorFlow's TFLiteConverter makes one");
}

}  // namespace trinity::model
