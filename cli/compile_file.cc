#include "cli/compile_file.h"

#include <array>
#include <filesystem>
#include <fstream>

#include "base/file.h"
#include "base/text.h"
#include "cli/model_flags.h"
#include "model/tvn.h"
#include "toolkit/diagnostics.h"
#include "toolkit/model_file.h"

namespace trinity::cli {

Status CheckTarget(const std::string& source, const std::string& target) {
  std::error_code ignored;
  if (std::filesystem::equivalent(source, target, ignored)) {
    return Fail(EINVAL, "{} is the source model; name another output", target);
  }
  std::array<char, sizeof(npubin_meta)> head{};
  const std::streamsize size = std::filesystem::is_regular_file(target, ignored)
                                   ? std::ifstream(target).read(head.data(), head.size()).gcount()
                                   : 0;
  if (size == 0 || Lowercase(target).ends_with(".tvn") || model::ParseHeader(BytesOf(head))) {
    return {};
  }
  return Fail(EINVAL, "that would overwrite {}; the output is a .tvn file", target);
}

Result<int> CompileFile(const std::string& source, const std::string& target,
                        model::CompileOptions options, Translator translate) {
  TRY(CheckTarget(source, target));
  if (options.name.empty()) options.name = toolkit::DefaultName(source);
  const Bytes file = TRY(ReadFile(source, model::kMaxTfliteBytes));
  const auto compiled =
      model::ReadGraph(file, options.signature).and_then([&](const model::Graph& graph) {
        return translate(graph, options);
      });
  if (!compiled) {
    // A refusal has several lines, which a returned error would escape.
    fmt::print(stderr, "triv2 compile: {}: {}\n", Printable(source),
               toolkit::Worded(compiled.error(), AsFlag));
    return 1;
  }
  TRY(ReplaceFileFrom(target, compiled->write_tvn));
  PrintWarnings(source, compiled->warnings);
  fmt::print(stderr, "{}: {} instruction{}, {} of weights\n{}", Printable(target),
             compiled->instructions, compiled->instructions == 1 ? "" : "s",
             FormatBytes(compiled->weight_bytes),
             BeyondChipText(compiled->beyond_chip, compiled->before_beyond_chip));
  return 0;
}

}  // namespace trinity::cli
