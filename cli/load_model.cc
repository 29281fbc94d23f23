#include "cli/load_model.h"

#include "base/file.h"
#include "base/text.h"
#include "toolkit/diagnostics.h"
#include "toolkit/model_file.h"

namespace trinity::cli {

Result<model::Compiled> LoadModel(const std::string& path, const ModelFlags& flags,
                                  bool keep_layers) {
  model::CompileOptions options = TRY(flags.ToOptions());
  options.keep_layers = keep_layers;
  auto compiled = toolkit::ToTvn(path, TRY(ReadFile(path, model::kMaxTvnBytes)), options);
  if (!compiled && compiled.error().code == ENOTSUP) {
    // A refusal has several lines, which a returned error would escape.
    fmt::print(stderr, "{}: {}\n", Printable(path), toolkit::Worded(compiled.error(), AsFlag));
    return Fail(ENOTSUP, "cannot compile {}", path);
  }
  if (!compiled)
    return Fail(compiled.error().code, "{}: {}", path, toolkit::Worded(compiled.error(), AsFlag));
  PrintWarnings(path, compiled->warnings);
  return *std::move(compiled);
}

Result<std::vector<toolkit::Input>> ReadInputs(const npubin_meta& meta,
                                               std::span<const std::string> paths,
                                               const std::optional<toolkit::PixelRange>& range) {
  if (paths.size() != meta.input_seg_num) {
    return Fail(EINVAL,
                "the model takes {} input file(s), not {}; `triv2 inspect` lists its inputs",
                meta.input_seg_num, paths.size());
  }
  std::vector<toolkit::Input> inputs;
  for (const model::TensorInfo& tensor : model::TensorsOf(meta, model::Side::kInput)) {
    const std::string& path = paths[inputs.size()];
    const toolkit::Input& input = inputs.emplace_back(TRY(toolkit::ReadInput(path, tensor, range)));
    if (!input.warning.empty()) PrintWarnings(path, {&input.warning, 1});
  }
  return inputs;
}

}  // namespace trinity::cli
