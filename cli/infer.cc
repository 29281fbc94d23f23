#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <map>

#include "base/file.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/infer_report.h"
#include "cli/layer_dump.h"
#include "cli/load_model.h"
#include "cli/run_device.h"
#include "toolkit/inference.h"
#include "toolkit/labels_file.h"

namespace trinity::cli {
namespace {

using toolkit::ClassNames;
using toolkit::Inference;
using toolkit::LabelsFile;
using toolkit::PixelRange;
using Labels = std::vector<std::string>;

constexpr uint32_t kMaxRepeat = 10'000'000;

Result<std::optional<PixelRange>> ParsePixelRange(const std::string& text) {
  if (text.empty()) return std::nullopt;
  char* comma = nullptr;
  char* end = nullptr;
  PixelRange range{.black = std::strtod(text.c_str(), &comma)};
  if (comma != text.c_str() && *comma == ',') range.white = std::strtod(comma + 1, &end);
  if (end == nullptr || end == comma + 1 || *end != '\0' ||
      !std::isfinite(range.white - range.black)) {
    return Fail(EINVAL, "--pixel-range is \"{}\", but must be two numbers, such as -1,1", text);
  }
  return range;
}

Status MakeDirectory(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) return Fail(error.value(), "cannot create the folder {}: {}", path, error.message());
  return {};
}

Result<double> MedianTime(Inference& inference, uint32_t repeat) {
  std::vector<double> times;
  while (times.size() < repeat) times.push_back(TRY(inference.Run()));
  std::ranges::sort(times);
  return (times[(repeat - 1) / 2] + times[repeat / 2]) / 2;
}

class Infer : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return model_flags_.After(
        {{"MODEL", &model_path_, "A .tvn or .tflite file", "", true},
         {"INPUT", &input_paths_, "For each input: a raw tensor, .npy, PNG or JPEG file"},
         {"--output-dir", &output_dir_, "Where output0.bin and up go (default: here)", "DIR"},
         {"--labels", &labels_path_, "The names of the classes, one to a line", "FILE"},
         {"--top", &top_, "How many of the highest scores to show (default 5)", "N"},
         {"--pixel-range", &pixel_range_, "The real values of black and white, such as -1,1",
          "A,B"},
         {"--repeat", &repeat_, "Run this many times, and give the median time", "N"},
         {"--dump-layers", &dump_dir_, "Also write what each operator of a .tflite gave", "DIR"},
         {"--json", &json_, "Print JSON"},
         {"-d,--device", &device_, "The device's number (default 0)", "N"},
         ConfigArgument(settings_),
         SetArgument(settings_)});
  }

  Result<int> Run() override {
    if (repeat_ == 0 || repeat_ > kMaxRepeat) {
      return Fail(EINVAL, "--repeat must be from 1 to {}", kMaxRepeat);
    }
    const std::optional<PixelRange> range = TRY(ParsePixelRange(pixel_range_));
    const auto emulator = TRY(toolkit::Emulator::Find(TRY(LoadSettings(settings_))));
    InferReport report{model_path_, emulator.description(), repeat_};

    const bool dumping = !dump_dir_.empty();
    const model::Compiled compiled = TRY(LoadModel(model_path_, model_flags_, dumping));
    const npubin_meta meta = TRY(model::ParseHeader(compiled.tvn));
    const std::vector<toolkit::Input> inputs = TRY(ReadInputs(meta, input_paths_, range));
    std::vector<model::TensorInfo> outputs = model::TensorsOf(meta, model::Side::kOutput);
    if (dumping) outputs.pop_back();
    const std::vector<Labels> labels = TRY(LabelsFor(outputs));
    if (!output_dir_.empty()) TRY(MakeDirectory(output_dir_));
    if (dumping) TRY(MakeDirectory(dump_dir_));

    Inference inference =
        TRY(Inference::Prepare(TRY(OpenForRunning(emulator, device_)), compiled.tvn, inputs));
    report.median_ms = TRY(MedianTime(inference, repeat_));
    report.req_id = inference.req_id();
    for (size_t i = 0; i < outputs.size(); ++i) {
      report.outputs.push_back(TRY(SaveOutput(inference, i, labels[i])));
    }
    if (dumping) TRY(DumpLayers(dump_dir_, compiled.layers, TRY(inference.Output(outputs.size()))));
    report.dumps_layers = dumping;
    if (!dumping) {
      // The results stand even if the back end gave no profile.
      Result<host::RunProfile> profile = inference.FetchProfile();
      if (!profile) log::Error("{}", profile.error().reason);
      if (profile) report.profile = *std::move(profile);
    }
    json_ ? PrintAsJson(report) : PrintAsText(report);
    return 0;
  }

 private:
  // Gives the labels to the lists of scores that they fit, of which there must be one. Numbered
  // labels also fit any longer list, which is not what they are meant for.
  Result<std::vector<Labels>> LabelsFor(std::span<const model::TensorInfo> outputs) const {
    std::vector<Labels> labels(outputs.size());
    if (labels_path_.empty()) return labels;
    const LabelsFile file = TRY(LabelsFile::Read(labels_path_));
    std::map<uint64_t, std::vector<size_t>> lists_by_length;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (IsListOfScores(outputs[i])) lists_by_length[model::ElementCount(outputs[i])].push_back(i);
    }
    Result<ClassNames> fit =
        Fail(EINVAL, "--labels needs a classifier, but no output is a list of scores");
    for (const auto& [length, lists] : lists_by_length) {
      fit = file.Names(length);
      if (!fit) continue;
      if (!fit->warning.empty()) PrintWarnings(labels_path_, {&fit->warning, 1});
      for (const size_t i : lists) labels[i] = fit->names;
      return labels;
    }
    return Failure(fit.error());
  }

  Result<OutputReport> SaveOutput(const Inference& inference, size_t index,
                                  const Labels& labels) const {
    const Bytes reals = TRY(inference.Output(index, DATA_TYPE_FLOAT64));
    OutputReport output = SummarizeOutput(inference.output_tensors()[index], reals, top_, labels);
    output.file = std::filesystem::path(output_dir_) / fmt::format("output{}.bin", index);
    Status written = WriteFile(output.file, TRY(inference.Output(index)));
    if (!written) written.error().reason += "; --output-dir chooses another folder";
    TRY(written);
    return output;
  }

  std::string model_path_;
  std::vector<std::string> input_paths_;
  std::string output_dir_;
  std::string labels_path_;
  uint32_t top_ = 5;
  std::string pixel_range_;
  uint32_t repeat_ = 1;
  std::string dump_dir_;
  bool json_ = false;
  uint32_t device_ = 0;
  SettingsFlags settings_;
  ModelFlags model_flags_;
};

}  // namespace

std::unique_ptr<Command> MakeInfer() { return std::make_unique<Infer>(); }

}  // namespace trinity::cli
