#include <algorithm>
#include <map>

#include "base/log.h"
#include "base/program.h"
#include "cli/commands.h"
#include "cli/infer_report.h"
#include "cli/layer_dump.h"
#include "cli/load_model.h"
#include "cli/pixel_range_flag.h"
#include "cli/run_device.h"
#include "toolkit/inference.h"
#include "toolkit/labels_file.h"

namespace trinity::cli {
namespace {

using toolkit::ClassNames;
using toolkit::Inference;
using toolkit::LabelsFile;
using toolkit::ModelEdge;

constexpr uint32_t kMaxRepeat = 10'000'000;

// Those from the model's metadata, unless they contradict the output.
Labels OwnLabels(const ModelEdge& output) {
  const model::LayerTable::Meaning& meaning = output.source.meaning;
  if (!IsListOfScores(output.tensor) || meaning.labels.empty()) return {};
  const uint64_t classes = model::ElementCount(output.tensor);
  if (meaning.labels_name_values || meaning.labels.size() == classes) {
    return {meaning.labels, meaning.labels_name_values};
  }
  Say(fmt::format("warning: the model's metadata has {} labels for {} classes, so none is shown",
                  meaning.labels.size(), classes));
  return {};
}

Status NamingFlag(Status written, std::string_view flag) {
  if (!written) written.error().reason += fmt::format("; {} chooses another folder", flag);
  return written;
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
        {{"MODEL", &model_path_, "A .tvn, .tflite or .circle file", "", true},
         {"INPUT", &input_paths_, "For each input: a raw tensor, .npy, PNG or JPEG file"},
         {"--output-dir", &output_dir_, "Where output0.bin and up go (default: here)", "DIR"},
         {"--labels", &labels_path_,
          "The names of the classes, one to a line (default: the model's own)", "FILE"},
         {"--top", &top_, "How many of the highest scores to show (default 5)", "N"},
         pixel_range_.Declaration(),
         {"--repeat", &repeat_, "Run this many times, and give the median time", "N"},
         {"--dump-layers", &dump_dir_, "Also write what each operator of a source model gave",
          "DIR"},
         {"--json", &json_, "Print JSON"},
         {"-d,--device", &device_, "The device's number (default 0)", "N"},
         ConfigArgument(settings_),
         SetArgument(settings_)});
  }

  Result<int> Run() override {
    if (repeat_ == 0 || repeat_ > kMaxRepeat) {
      return Fail(EINVAL, "--repeat must be from 1 to {}", kMaxRepeat);
    }
    const toolkit::PixelRange range = TRY(pixel_range_.Parse());
    const auto emulator = TRY(toolkit::Emulator::Find(TRY(LoadSettings(settings_))));
    InferReport report{model_path_, emulator.description(), repeat_};

    const bool dumping = !dump_dir_.empty();
    std::vector<toolkit::InputFile> files = TRY(ReadInputFiles(input_paths_));
    const model::Compiled compiled = TRY(LoadModel(model_path_, model_flags_, files, dumping));
    const std::vector<toolkit::Input> inputs = TRY(DecodeInputs(
        TRY(toolkit::EdgesOf(compiled.tvn, model::Side::kInput)), std::move(files), range));
    for (size_t i = 0; i < inputs.size(); ++i) {
      report.inputs.push_back({input_paths_[i], inputs[i].pixels});
    }
    const auto is_picture = [](const toolkit::Input& input) { return input.pixels.has_value(); };
    if (!range.empty() && std::ranges::none_of(inputs, is_picture)) {
      Say("warning: --pixel-range has no effect, since no input is a picture");
    }
    std::vector<ModelEdge> outputs = TRY(toolkit::EdgesOf(compiled.tvn, model::Side::kOutput));
    if (dumping) outputs.pop_back();
    const std::vector<Labels> labels = TRY(LabelsFor(outputs));
    const OutputFolder output_folder = TRY(OutputFolder::Open(output_dir_));
    const OutputFolder dump_folder = TRY(OutputFolder::Open(dump_dir_));

    Inference inference =
        TRY(Inference::Prepare(TRY(OpenForRunning(emulator, device_)), compiled.tvn, inputs));
    report.median_ms = TRY(MedianTime(inference, repeat_));
    report.req_id = inference.req_id();
    report.outputs = TRY(SaveOutputs(inference, labels, output_folder));
    if (dumping) {
      const Bytes kept = TRY(inference.Output(outputs.size()));
      TRY(NamingFlag(DumpLayers(dump_folder, compiled.layers, kept), "--dump-layers"));
    }
    report.dumps_layers = dumping;
    if (!dumping) {
      // The results stand even if the back end gave no profile.
      Result<host::RunProfile> profile = inference.FetchProfile();
      if (!profile) log::Error("{}", profile.error().reason);
      if (profile) report.profile = *std::move(profile);
    }
    if (json_) {
      PrintAsJson(report);
    } else {
      PrintAsText(report);
    }
    return 0;
  }

 private:
  // Gives the labels to the lists of scores that they fit, of which there must be one. Numbered
  // labels also fit any longer list, which is not what they are meant for.
  Result<std::vector<Labels>> LabelsFor(std::span<const ModelEdge> outputs) const {
    std::vector<Labels> labels(outputs.size());
    if (labels_path_.empty()) {
      std::ranges::transform(outputs, labels.begin(), OwnLabels);
      return labels;
    }
    const LabelsFile file = TRY(LabelsFile::Read(labels_path_));
    std::map<uint64_t, std::vector<size_t>> lists_by_length;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const model::TensorInfo& tensor = outputs[i].tensor;
      if (IsListOfScores(tensor)) lists_by_length[model::ElementCount(tensor)].push_back(i);
    }
    Result<ClassNames> fit =
        Fail(EINVAL, "--labels needs a classifier, but no output is a list of scores");
    for (const auto& [length, lists] : lists_by_length) {
      fit = file.Names(length);
      if (!fit) continue;
      if (!fit->warning.empty()) PrintWarnings(labels_path_, {&fit->warning, 1});
      for (const size_t i : lists) labels[i].names = fit->names;
      return labels;
    }
    return Failure(fit.error());
  }

  Result<std::vector<OutputReport>> SaveOutputs(const Inference& inference,
                                                std::span<const Labels> labels,
                                                const OutputFolder& folder) const {
    std::vector<OutputReport> outputs;
    std::vector<Bytes> contents(labels.size());
    std::vector<NamedBytes> files;
    for (size_t i = 0; i < labels.size(); ++i) {
      contents[i] = TRY(inference.Output(i));
      files.push_back({fmt::format("output{}.bin", i), contents[i]});
      const Bytes reals = TRY(inference.Output(i, DATA_TYPE_FLOAT64));
      outputs.push_back(SummarizeOutput(inference.output_tensors()[i], reals, top_, labels[i]));
      outputs.back().file = folder.PathOf(files.back().name);
    }
    TRY(NamingFlag(folder.Write(files), "--output-dir"));
    return outputs;
  }

  std::string model_path_;
  std::vector<std::string> input_paths_;
  std::string output_dir_;
  std::string labels_path_;
  uint32_t top_ = 5;
  PixelRangeFlag pixel_range_;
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
