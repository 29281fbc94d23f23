#include <array>
#include <filesystem>
#include <fstream>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/model_flags.h"
#include "model/tvn.h"
#include "toolkit/diagnostics.h"
#include "toolkit/model_file.h"

namespace trinity::cli {
namespace {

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

class Compile : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return model_flags_.After({
        {"MODEL", &source_, "A quantized .tflite model", "", true},
        {"-o,--output", &target_, "The .tvn file to write", "FILE", true},
        {"--name", &name_, "What reports call the model (default: after its file or folder)",
         "NAME"},
        {"--io",
         &io_,
         "Types of the inputs and outputs (default: the source model's)",
         "TYPES",
         false,
         {"source", "qasymm8"}},
        {"--layout",
         &layout_,
         "Layout of the inputs and outputs (default: nhwc)",
         "LAYOUT",
         false,
         {"nhwc", "triv2"}},
        {"--tops", &tops_, "The device that the TRIV2 layout is for: 2 or 8 (default)", "N"},
    });
  }

  Result<int> Run() override {
    TRY(CheckTarget(source_, target_));
    model::CompileOptions options = TRY(model_flags_.ToOptions());
    options.name = name_.empty() ? toolkit::DefaultName(source_) : name_;
    options.qasymm8_edges = io_ == "qasymm8";
    options.triv2_layout = layout_ == "triv2";
    options.tops = tops_;
    const Bytes source = TRY(ReadFile(source_, model::kMaxTfliteBytes));
    const auto compiled = model::Translate(source, options);
    if (!compiled) {
      // A refusal has several lines, which a returned error would escape.
      fmt::print(stderr, "triv2 compile: {}: {}\n", Printable(source_),
                 toolkit::Worded(compiled.error(), AsFlag));
      return 1;
    }
    TRY(ReplaceFileFrom(target_, compiled->write_tvn));
    PrintWarnings(source_, compiled->warnings);
    fmt::print(stderr, "{}: {} instruction{}, {} of weights\n{}", Printable(target_),
               compiled->instructions, compiled->instructions == 1 ? "" : "s",
               FormatBytes(compiled->weight_bytes), BeyondChipText(compiled->beyond_chip));
    return 0;
  }

 private:
  std::string source_;
  std::string target_;
  std::string name_;
  std::string io_;
  std::string layout_;
  uint32_t tops_ = 8;
  ModelFlags model_flags_;
};

}  // namespace

std::unique_ptr<Command> MakeCompile() { return std::make_unique<Compile>(); }

}  // namespace trinity::cli
