#include "toolkit/model_file.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "model/tvn.h"

namespace trinity::toolkit {

std::string DefaultName(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::path file = std::filesystem::absolute(path, ignored).lexically_normal();
  const std::string folder = file.parent_path().filename();
  const std::string name =
      file.stem() == "model" && !folder.empty() ? folder : file.stem().string();
  return name.substr(0, sizeof(npubin_meta::name) - 1);
}

bool NeedsCompiling(const std::string& path, ByteView file) {
  const std::string name = Lowercase(path);
  const bool has_source_name = name.ends_with(".tflite") || name.ends_with(".circle");
  return model::IsSourceModel(file) || (has_source_name && !model::ParseTvn(file));
}

Result<std::vector<model::Dims>> ShapesFromFiles(const model::Graph& graph,
                                                 std::span<const InputFile> files) {
  std::vector<model::Dims> shapes;
  if (files.size() != graph.inputs.size()) return shapes;
  for (size_t i = 0; i < files.size(); ++i) {
    const model::Tensor& input = graph.tensors[graph.inputs[i]];
    OpenShape open{input.shape, static_cast<uint64_t>(std::max<int64_t>(SizeOf(input.type), 1))};
    for (size_t axis = 0; axis < open.sizes.size(); ++axis) {
      if ((input.free_axes >> axis & 1) != 0) open.sizes[axis] = -1;
    }
    Result<std::optional<model::Dims>> shape = ShapeFromFile(files[i], open);
    // An open batch alone has a default, and whatever is wrong with the file will show later.
    if (input.free_axes <= 1) shape = shape.value_or(std::nullopt).value_or(input.shape);
    const std::optional<model::Dims> settled = TRY(std::move(shape));
    if (!settled) return std::vector<model::Dims>();
    shapes.push_back(*settled);
  }
  return shapes;
}

model::CompileResult<model::Compiled> ToTvn(const std::string& path, Bytes file,
                                            model::CompileOptions options,
                                            std::span<const InputFile> inputs) {
  if (NeedsCompiling(path, file)) {
    if (options.name.empty()) options.name = DefaultName(path);
    const model::CompileResult<model::Graph> graph = model::ReadGraph(file, options.signature);
    if (!graph) return tl::unexpected(graph.error());
    // The files are for the chosen inputs, if there are any, and the graph still has its own.
    if (options.input_shapes.empty() && options.inputs.empty()) {
      options.input_shapes = TRY(ShapesFromFiles(*graph, inputs));
    }
    model::CompileResult<model::Translation> translation = model::Translate(*graph, options);
    if (!translation) return tl::unexpected(translation.error());
    return TRY(model::WriteToMemory(*std::move(translation)));
  }
  TRY(model::ParseTvn(file));
  if (!options.input_shapes.empty() || !options.signature.empty() || !options.inputs.empty() ||
      !options.outputs.empty()) {
    return Fail(EINVAL,
                "input shapes, a signature, inputs and outputs need the .tflite or .circle file");
  }
  if (!options.name.empty()) return Fail(EINVAL, "a compiled model keeps the name that it has");
  if (options.keep_layers) {
    return Fail(EINVAL,
                "a compiled model does not keep its layers; give the .tflite or .circle file");
  }
  return model::Compiled{std::move(file)};
}

}  // namespace trinity::toolkit
