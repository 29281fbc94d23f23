#include "toolkit/model_file.h"

#include "base/text.h"
#include "model/tvn.h"

namespace trinity::toolkit {

bool NeedsCompiling(const std::string& path, ByteView file) {
  return model::IsSourceModel(file) ||
         (Lowercase(path).ends_with(".tflite") && !model::ParseTvn(file));
}

model::CompileResult<model::Compiled> ToTvn(const std::string& path, Bytes file,
                                            model::CompileOptions options) {
  if (NeedsCompiling(path, file)) {
    options.name = path.substr(path.rfind('/') + 1);
    model::CompileResult<model::Translation> translation = model::Translate(file, options);
    if (!translation) return tl::unexpected(translation.error());
    return TRY(model::WriteToMemory(*std::move(translation)));
  }
  TRY(model::ParseTvn(file));
  if (!options.input_shapes.empty() || !options.signature.empty() || !options.outputs.empty()) {
    return Fail(EINVAL, "input shapes, a signature and outputs need the .tflite file");
  }
  if (options.keep_layers) {
    return Fail(EINVAL, "a compiled model does not keep its layers; give the .tflite file");
  }
  return model::Compiled{std::move(file)};
}

}  // namespace trinity::toolkit
