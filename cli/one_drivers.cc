#include "cli/one_drivers.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file.h"
#include "cli/compile_file.h"
#include "cli/model_flags.h"
#include "cli/nnpackage.h"
#include "cli/run_device.h"
#include "compiler/split/joint.h"
#include "model/tvn.h"
#include "toolkit/inference.h"

namespace trinity::cli {
namespace {

// onecc puts this option before the user's own when it is given a target.
class WithTarget : public Command {
 public:
  explicit WithTarget(std::unique_ptr<Command> command) : command_(std::move(command)) {}

  std::vector<Argument> Arguments() override {
    std::vector<Argument> arguments = command_->Arguments();
    arguments.push_back({"--target", &target_, "ONE's target", "NAME", false, {"trinity"}});
    return arguments;
  }

  Result<int> Run() override { return command_->Run(); }

 private:
  std::unique_ptr<Command> command_;
  std::string target_;
};

class CompileDriver : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return model_flags_.After(
        {{"MODEL", &source_, "A quantized .circle or .tflite model", "", true},
         {"-o,--output", &target_, "The .tvn file to write", "FILE", true}});
  }

  Result<int> Run() override {
    return CompileFile(source_, target_, TRY(model_flags_.ToOptions()), model::TranslateForOnert);
  }

 private:
  std::string source_;
  std::string target_;
  ModelFlags model_flags_;
};

class InferDriver : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return {{"--loadable", &model_path_, "The .tvn file", "FILE", true},
            {"--input-spec", &input_spec_, "Read input N from PREFIX.N.tv2b", "tv2b:PREFIX", true},
            {"--dump-output-as-tv2b", &output_prefix_, "Write output N to PREFIX.N.tv2b", "PREFIX",
             true},
            ConfigArgument(settings_),
            SetArgument(settings_)};
  }

  Result<int> Run() override {
    const Bytes tvn = TRY(ReadFile(model_path_, model::kMaxTvnBytes));
    const Result<model::Tvn> parsed = model::ParseTvn(tvn);
    if (!parsed) return Fail(EINVAL, "{}: {}", model_path_, parsed.error().reason);
    const std::vector<toolkit::Input> inputs = TRY(ReadTensors(parsed->meta));
    const auto emulator = TRY(toolkit::Emulator::Find(TRY(LoadSettings(settings_))));
    auto inference =
        TRY(toolkit::Inference::Prepare(TRY(OpenForRunning(emulator, 0)), tvn, inputs));
    TRY(inference.Run());
    for (size_t i = 0; i < parsed->meta.output_seg_num; ++i) {
      TRY(ReplaceFile(TensorPath(output_prefix_, i), TRY(inference.Output(i))));
    }
    return 0;
  }

 private:
  static std::string TensorPath(std::string_view prefix, size_t index) {
    return fmt::format("{}.{}.tv2b", prefix, index);
  }

  Result<std::vector<toolkit::Input>> ReadTensors(const npubin_meta& meta) const {
    constexpr std::string_view kScheme = "tv2b:";
    if (!input_spec_.starts_with(kScheme)) {
      return Fail(EINVAL, "--input-spec is \"{}\", but must be tv2b:PREFIX", input_spec_);
    }
    std::vector<toolkit::Input> inputs;
    for (const model::TensorInfo& tensor : model::TensorsOf(meta, model::Side::kInput)) {
      const std::string path = TensorPath(input_spec_.substr(kScheme.size()), inputs.size());
      std::error_code ignored;
      if (std::filesystem::equivalent(path, TensorPath(output_prefix_, inputs.size()), ignored)) {
        return Fail(EINVAL, "that would overwrite the input {}; give the outputs another prefix",
                    path);
      }
      Bytes bytes = TRY(ReadFile(path, model::DenseSize(tensor)));
      if (bytes.size() != model::DenseSize(tensor)) {
        return Fail(EINVAL, "{} has {} bytes, but input {} takes {} bytes of {}", path,
                    bytes.size(), inputs.size(), model::DenseSize(tensor),
                    model::TypeName(tensor.type));
      }
      inputs.push_back({std::move(bytes), {DATA_LAYOUT_NHWC, DATA_TYPE_MODEL}});
    }
    return inputs;
  }

  std::string model_path_;
  std::string input_spec_;
  std::string output_prefix_;
  SettingsFlags settings_;
};

// It takes the two paths that onert gives a code generator.
class CodegenDriver : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return {{"INPUT", &input_, "The model that the session loaded", "", true},
            {"OUTPUT", &output_, "The .tvn file to write", "", true}};
  }

  Result<int> Run() override {
    const bool has_no_path = input_ == output_ && output_.ends_with(".tvn");
    const std::vector<std::string> sources = has_no_path ? SourcesBeside() : std::vector{input_};
    if (sources.empty()) return Fail(ENOENT, "no .circle or .tflite model lies beside {}", output_);
    for (const std::string& source : sources) TRY(CheckTarget(source, output_));
    // onert ignores a failure, and would run an older file as if it were new.
    if (unlink(output_.c_str()) != 0 && errno != ENOENT) {
      return FailErrno("cannot remove the older {}", output_);
    }
    if (sources.size() > 1) {
      return Fail(EINVAL, "the model may be {} or {}; call nnfw_set_codegen_model_path", sources[0],
                  sources[1]);
    }
    TRY(CheckIsWholeModel(sources[0]));
    return CompileFile(sources[0], output_, {}, model::TranslateForOnert);
  }

 private:
  // If the application sets no path for the result, onert gives the model's own as both paths, with
  // its extension changed to .tvn.
  std::vector<std::string> SourcesBeside() const {
    std::vector<std::string> sources;
    for (const char* extension : {".circle", ".tflite"}) {
      const std::string path = std::filesystem::path(input_).replace_extension(extension);
      if (access(path.c_str(), F_OK) == 0) sources.push_back(path);
    }
    return sources;
  }

  // Of a package, onert names only the last model, and puts the result in place of them all.
  static Status CheckIsWholeModel(const std::string& source) {
    const std::string folder = std::filesystem::path(source).replace_filename(".");
    const Result<std::vector<PackagedModel>> models = ModelsOfNnpackage(folder);
    std::error_code ignored;
    if (!models || models->size() < 2 ||
        !std::filesystem::equivalent(models->back().path, source, ignored)) {
      return {};
    }
    return Fail(EINVAL,
                "{} is the last of a package's {} models, and onert would run it without the "
                "others; prepare the package as it is",
                source, models->size());
  }

  std::string input_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> MakeCompileDriver() {
  return std::make_unique<WithTarget>(std::make_unique<CompileDriver>());
}

std::unique_ptr<Command> MakeProfileDriver() { return std::make_unique<WithTarget>(MakeProfile()); }
std::unique_ptr<Command> MakeInferDriver() { return std::make_unique<InferDriver>(); }
std::unique_ptr<Command> MakeCodegenDriver() { return std::make_unique<CodegenDriver>(); }

}  // namespace trinity::cli
