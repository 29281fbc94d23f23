// Chooses the reader for a file by its first bytes.
#include "base/file_format.h"
#include "compiler/circle/reader.h"
#include "compiler/compiler.h"
#include "compiler/tflite/reader.h"

namespace trinity::model {

bool IsTflite(ByteView bytes) { return tflite::HasMark(bytes); }

bool IsSourceModel(ByteView bytes) { return IsTflite(bytes) || circle::HasMark(bytes); }

CompileResult<Graph> ReadGraph(ByteView file, std::string_view signature) {
  if (IsTflite(file)) return tflite::Read(file, signature);
  if (circle::HasMark(file)) return circle::Read(file, signature);
  if (const auto format = FormatOf(file)) {
    return Fail(EINVAL, "not a .tflite model, but {}", *format);
  }
  return Fail(EINVAL, "not a .tflite model (no TFL3 mark); TensorFlow's TFLiteConverter makes one");
}

}  // namespace trinity::model
