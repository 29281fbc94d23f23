#include "toolkit/accuracy/study.h"

#include <algorithm>

#include "base/text.h"
#include "host/conversion.h"
#include "toolkit/labels_file.h"
#include "toolkit/model_file.h"

namespace trinity::toolkit {
namespace {

// Floats reach the baseline as they are, and not rounded to the model's input.
Result<std::vector<double>> RealValues(const Input& input, model::TensorInfo tensor,
                                       const model::Form& form) {
  if (host::IsInteger(input.format.type) || input.format.type == DATA_TYPE_MODEL) {
    return RealsOf(TRY(StoredValues(input, tensor)), form);
  }
  tensor.type = DATA_TYPE_FLOAT64;
  std::vector<double> reals(model::ElementCount(tensor));
  TRY(host::Conversion::Create(tensor, input.format))
      .ToModel(input.bytes, std::as_writable_bytes(std::span(reals)));
  return reals;
}

Status OpenData(Study& study, size_t model_inputs, AccuracyReport& report) {
  if (study.options.inputs.size() != model_inputs || model_inputs == 0) {
    return Fail(EINVAL, "the model has {} input(s), and needs a folder or a stack for each, not {}",
                model_inputs, study.options.inputs.size());
  }
  for (const std::string& path : study.options.inputs) {
    const DataSet& set = study.data.emplace_back(TRY(DataSet::Open(path)));
    if (set.size() != study.size()) {
      return Fail(EINVAL, "{} has {} inputs, but {} has {}", path, set.size(),
                  study.data.front().path(), study.size());
    }
    if (set.files_left_out() == 0) continue;
    report.notes.push_back(
        fmt::format("{} file(s) in {} were left out, since they are not named as PNG, JPEG, .npy, "
                    ".bin or .raw files.",
                    set.files_left_out(), path));
  }
  return {};
}

Status OpenReference(Study& study, const model::Graph& reference, model::CompileOptions options,
                     AccuracyReport& report) {
  // A reference whose sizes are fixed keeps them, so that a mismatch shows.
  const auto is_open = [&](int32_t input) { return reference.tensors[input].free_axes != 0; };
  if (study.options.compile.input_shapes.empty() &&
      std::ranges::none_of(reference.inputs, is_open)) {
    options.input_shapes.clear();
  }
  // Two conversions may order their inputs differently.
  const model::Graph& model = study.exact->graph();
  for (size_t i = 0; i < std::min(options.input_shapes.size(), reference.inputs.size()); ++i) {
    for (const int32_t input : model.inputs) {
      const model::Tensor& tensor = model.tensors[input];
      if (!tensor.name.empty() && tensor.name == reference.tensors[reference.inputs[i]].name) {
        options.input_shapes[i] = tensor.shape;
      }
    }
  }
  const auto part = ChosenPart(reference, options);
  if (!part) return Fail(EINVAL, "{}", part.error().text);
  const auto is_quantized = [&](const model::Node& node) {
    return !node.outputs.empty() && FormOf(part->tensors[node.outputs[0]]).is_quantized();
  };
  if (std::ranges::any_of(part->nodes, is_quantized)) {
    auto network = ExactNetwork::Create(reference, options, study.options.threads);
    if (!network) return Fail(EINVAL, "{}", network.error().text);
    study.quantized_reference = *std::move(network);
    study.baseline = study.quantized_reference.get();
    report.baseline = AccuracyReport::Baseline::kQuantizedReference;
  } else {
    study.reference_program = TRY(FloatProgram::Create(*part));
    study.float_reference = std::make_unique<FloatNetwork>(study.reference_program);
    study.baseline = study.float_reference.get();
    report.baseline = AccuracyReport::Baseline::kFloatReference;
  }
  study.twins = TRY(PairByName(study.exact->graph(), study.baseline->graph()));
  return {};
}

Status FindClasses(Study& study, AccuracyReport& report) {
  const Scorer scorer(study.exact->graph());
  const std::vector<std::string>& folders = study.data.front().folders();
  const std::optional<size_t> output = scorer.deciding_output();
  if (folders.empty() || !output || scorer.classes() == 0) return {};
  std::vector<std::string> labels = study.exact->outputs()[*output].source.meaning.labels;
  if (labels.size() != scorer.classes()) labels.clear();
  if (!study.options.labels.empty()) {
    if (scorer.classes() == INT32_MAX) {
      return Fail(EINVAL, "the model gives no list of scores for the labels to name");
    }
    ClassNames names = TRY(TRY(LabelsFile::Read(study.options.labels)).Names(scorer.classes()));
    if (!names.warning.empty()) report.warnings.push_back({"the labels: " + names.warning});
    labels = std::move(names.names);
  }
  FolderClasses found = ClassesOfFolders(folders, scorer.classes(), labels);
  study.classes_of_folders = std::move(found.classes);
  report.notes.push_back(std::move(found.explanation));
  return {};
}

// Each layer alone costs about half a run of the model, so large models get fewer inputs.
std::vector<size_t> ChooseSample(const Study& study) {
  constexpr double kBudget = 3.5e9;  // numbers to compute, which MobileNet V2 spends on 16 inputs
  double numbers = 1;
  for (const JudgedLayer& layer : study.layers) numbers += layer.form.elements();
  const double affordable = kBudget / (numbers * static_cast<double>(study.layers.size()) / 2);
  const size_t count =
      std::min(static_cast<size_t>(std::clamp(affordable, 4.0, 64.0)), study.size());
  std::vector<size_t> sample(count);
  for (size_t i = 0; i < count; ++i) sample[i] = ((2 * i) + 1) * study.size() / (2 * count);
  return sample;
}

}  // namespace

model::CompileResult<void> Study::Open(const model::Graph& source, const model::Graph* reference,
                                       AccuracyReport& report) {
  model::CompileOptions compile = options.compile;
  const bool has_own_inputs = compile.inputs.empty();
  TRY(OpenData(*this, has_own_inputs ? source.inputs.size() : compile.inputs.size(), report));
  if (has_own_inputs && compile.input_shapes.empty()) {
    std::vector<InputFile> files;
    files.reserve(data.size());
    for (const DataSet& set : data) files.push_back(TRY(set.Read(0)));
    compile.input_shapes = TRY(ShapesFromFiles(source, files));
  }
  const auto about_model = [&](model::CompileError error) {
    error.text = fmt::format("{}: {}", Printable(options.model_name), error.text);
    return tl::unexpected(std::move(error));
  };
  auto network = ExactNetwork::Create(source, compile, options.threads);
  if (!network) return about_model(network.error());
  exact = *std::move(network);
  report.warnings = exact->warnings();
  layers = LayersOf(exact->graph());
  Result<FloatProgram> program = FloatProgram::Create(exact->graph());
  if (!program) return about_model(program.error());
  own_program = *std::move(program);
  own = std::make_unique<FloatNetwork>(own_program);
  baseline = own.get();
  twins = PairWithItself(exact->graph());
  if (reference != nullptr) {
    const Status opened = OpenReference(*this, *reference, compile, report);
    if (!opened) return Fail(EINVAL, "{}: {}", options.reference_name, opened.error().reason);
  }
  TRY(FindClasses(*this, report));
  sample = ChooseSample(*this);
  return {};
}

Result<RealInputs> Study::Read(size_t index, std::optional<PixelScale>* pixels) const {
  RealInputs inputs;
  for (size_t i = 0; i < data.size(); ++i) {
    const ModelEdge& edge = exact->inputs()[i];
    const Input input = TRY(DecodeInput(TRY(data[i].Read(index)), edge, options.pixel_range));
    if (pixels != nullptr && !*pixels) *pixels = input.pixels;
    inputs.push_back(TRY(RealValues(input, edge.tensor, layers[i].form)));
  }
  return inputs;
}

std::optional<size_t> Study::TrueClass(size_t index) const {
  if (classes_of_folders.empty()) return std::nullopt;
  return classes_of_folders[data.front().FolderOf(index)];
}

RealInputs Study::ForBaseline(const RealInputs& inputs) const {
  RealInputs ordered;
  for (const size_t place : twins.inputs) ordered.push_back(inputs[place]);
  return ordered;
}

std::optional<size_t> Study::TwinStep(int32_t tensor) const {
  const auto twin = twins.of_tensor.find(tensor);
  if (!float_reference || twin == twins.of_tensor.end()) return std::nullopt;
  const std::optional<size_t> ours = own_program.producers[tensor];
  const std::optional<size_t> theirs = reference_program.producers[twin->second];
  // With two inputs that vary, the two models might take them in different orders.
  if (!ours || !theirs || own_program.steps[*ours].inputs.size() != 1 ||
      !AreAlike(own_program, *ours, reference_program, *theirs)) {
    return std::nullopt;
  }
  return theirs;
}

}  // namespace trinity::toolkit
