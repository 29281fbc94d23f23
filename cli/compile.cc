#include <string>
#include <utility>
#include <vector>

#include "cli/commands.h"
#include "cli/compile_file.h"
#include "cli/model_flags.h"

namespace trinity::cli {
namespace {

class Compile : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return model_flags_.After({
        {"MODEL", &source_, "A quantized .tflite or .circle model", "", true},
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
    model::CompileOptions options = TRY(model_flags_.ToOptions());
    options.name = name_;
    options.qasymm8_edges = io_ == "qasymm8";
    options.triv2_layout = layout_ == "triv2";
    options.tops = tops_;
    return CompileFile(source_, target_, std::move(options), model::Translate);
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
