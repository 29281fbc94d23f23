#include "cli/load_model.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/pixel_range_flag.h"
#include "toolkit/diagnostics.h"
#include "toolkit/model_file.h"

namespace trinity::cli {

Result<model::Compiled> LoadModel(const std::string& path, const ModelFlags& flags,
                                  std::span<const toolkit::InputFile> inputs, bool keep_layers) {
  model::CompileOptions options = TRY(flags.ToOptions());
  options.keep_layers = keep_layers;
  auto compiled = toolkit::ToTvn(path, TRY(ReadFile(path, model::kMaxTvnBytes)), options, inputs);
  if (!compiled) return FailToCompile(path, compiled.error());
  PrintWarnings(path, compiled->warnings);
  return *std::move(compiled);
}

Failure FailToCompile(const std::string& path, const model::CompileError& error) {
  const std::string reason = toolkit::Worded(error, AsFlag);
  if (error.code != ENOTSUP) return Fail(error.code, "{}: {}", path, reason);
  // A returned error would have its line ends escaped.
  fmt::print(stderr, "{}: {}\n", Printable(path), reason);
  return Fail(ENOTSUP, "cannot compile {}", path);
}

Result<std::vector<toolkit::InputFile>> ReadInputFiles(std::span<const std::string> paths) {
  std::vector<toolkit::InputFile> files;
  for (const std::string& path : paths) files.push_back(TRY(toolkit::InputFile::Read(path)));
  return files;
}

Result<std::vector<toolkit::Input>> DecodeInputs(std::span<const toolkit::ModelEdge> edges,
                                                 std::vector<toolkit::InputFile> files,
                                                 const toolkit::PixelRange& range) {
  if (files.size() != edges.size()) {
    return Fail(EINVAL,
                "the model takes {} input file(s), not {}; `triv2 inspect` lists its inputs",
                edges.size(), files.size());
  }
  std::vector<toolkit::Input> inputs;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string path = files[i].path;
    Result<toolkit::Input> input = toolkit::DecodeInput(std::move(files[i]), edges[i], range);
    if (!input) return AskingForPixelRange(input.error());
    if (!input->warning.empty()) PrintWarnings(path, {&input->warning, 1});
    inputs.push_back(*std::move(input));
  }
  return inputs;
}

}  // namespace trinity::cli
