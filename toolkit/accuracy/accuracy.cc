#include "toolkit/accuracy/accuracy.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <list>

#include "base/text.h"
#include "emul/sim/timing/timing.h"
#include "toolkit/accuracy/causes.h"
#include "toolkit/accuracy/trade.h"

namespace trinity::toolkit {
namespace {

using Statistics = std::vector<std::optional<RangeStatistics>>;

// Runs the model and the baseline on every input, and compares each layer and output.
Result<Statistics> CompareAll(Study& study, AccuracyReport& report) {
  const model::Graph& graph = study.exact->graph();
  Statistics statistics(study.layers.size());
  for (size_t i = 0; i < study.layers.size(); ++i) {
    const JudgedLayer& layer = study.layers[i];
    if (layer.form.is_quantized()) statistics[i].emplace(layer.form, layer.limits);
  }
  std::vector<Noise> noise(study.layers.size());
  Scorer scorer(graph);
  std::vector<float> ours;
  std::vector<float> theirs;
  for (size_t index = 0; index < study.size(); ++index) {
    TRY(study.options.progress("Comparing", index, study.size()));
    const RealInputs inputs = TRY(study.Read(index, &report.pixels));
    TRY(study.exact->Run(inputs));
    TRY(study.own->Run(inputs));
    if (study.baseline != study.own.get()) TRY(study.baseline->Run(study.ForBaseline(inputs)));
    for (size_t i = 0; i < study.layers.size(); ++i) {
      const int32_t tensor = study.layers[i].tensor;
      const TensorValues values = study.exact->ValuesOf(tensor);
      if (auto& each = statistics[i]) {
        each->Add(values.bytes, study.own->ValuesOf(tensor).Reals(ours));
      }
      const auto twin = study.twins.of_tensor.find(tensor);
      if (twin == study.twins.of_tensor.end() || !IsReal(values.form)) continue;
      noise[i].Add(study.baseline->ValuesOf(twin->second).Reals(theirs), values.Reals(ours));
    }
    scorer.Add(OutputsOf(*study.baseline, study.twins.outputs),
               OutputsOf(*study.exact, graph.outputs), study.TrueClass(index));
  }
  report.scores = scorer.Summary();
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    report.scores.outputs[i].name = study.exact->outputs()[i].source.name;
  }
  for (size_t i = 0; i < study.layers.size(); ++i) {
    const JudgedLayer& layer = study.layers[i];
    LayerAccuracy& found = report.layers.emplace_back(
        LayerAccuracy{layer.name, layer.operator_name, layer.op_index, i, layer.form});
    if (const auto& each = statistics[i]) found.use = each->Summary();
    found.is_paired = study.twins.of_tensor.contains(layer.tensor);
    if (found.is_paired && IsReal(layer.form)) found.snr_db = Decibels(noise[i].ratio());
  }
  return statistics;
}

// The baseline with one layer quantized.
struct Trial {
  size_t layer;
  bool is_in_reference;  // or else in the dequantized model
  Changes changes;
  std::vector<Noise> noise;  // for each probe
};

// In a float reference the layer also gets its quantized weights.
Trial TrialOf(const Study& study, size_t index) {
  const JudgedLayer& layer = study.layers[index];
  const std::map<int32_t, int32_t>& twins = study.twins.of_tensor;
  Trial trial{index, study.float_reference && twins.contains(layer.tensor)};
  for (const int32_t tensor : layer.rounds) {
    if (trial.is_in_reference && !twins.contains(tensor)) continue;
    trial.changes.rounded[trial.is_in_reference ? twins.at(tensor) : tensor] =
        RoundingOf(layer.form);
  }
  const std::optional<size_t> step = study.own_program.producers[layer.tensor];
  if (const std::optional<size_t> twin = study.TwinStep(layer.tensor); twin && step) {
    trial.changes.substitutes[*twin] = &study.own_program.steps[*step];
  }
  trial.noise.resize(
      (trial.is_in_reference ? study.reference_program : study.own_program).probes.size());
  return trial;
}

// One thread's memory for trials.
struct TrialRunner {
  explicit TrialRunner(const Study& study)
      : own(study.own_program), reference(study.reference_program) {}

  Status Run(const Study& study, Trial& trial) {
    const bool in_reference = trial.is_in_reference;
    const FloatNetwork& base = in_reference ? *study.float_reference : *study.own;
    FloatNetwork& changed = in_reference ? reference : own;
    TRY(changed.RunChanged(base, trial.changes));
    const auto& probes = (in_reference ? study.reference_program : study.own_program).probes;
    std::vector<float> unused;
    for (size_t i = 0; i < probes.size(); ++i) {
      trial.noise[i].Add(base.ValuesOf(probes[i]).Reals(unused),
                         changed.ValuesOf(probes[i]).Reals(unused));
    }
    return {};
  }

  FloatNetwork own;
  FloatNetwork reference;
};

// Each trial has its own sums, so the result does not depend on the number of threads.
Status TryEachLayerAlone(Study& study, AccuracyReport& report) {
  std::vector<Trial> trials;
  for (size_t i = 0; i < study.layers.size(); ++i) {
    if (!study.layers[i].rounds.empty()) trials.push_back(TrialOf(study, i));
  }
  std::list<TrialRunner> runners;
  while (runners.size() < study.options.threads) runners.emplace_back(study);
  for (size_t done = 0; done < study.sample.size(); ++done) {
    const RealInputs inputs = TRY(study.Read(study.sample[done]));
    TRY(study.own->Run(inputs));
    if (study.float_reference) TRY(study.float_reference->Run(study.ForBaseline(inputs)));
    std::atomic<size_t> next = 0;
    const auto work = [&](TrialRunner* runner) -> Status {
      for (size_t i = next++; i < trials.size(); i = next++) {
        if (runner == &runners.front()) {
          TRY(study.options.progress("Each layer alone", (done * trials.size()) + i,
                                     study.sample.size() * trials.size()));
        }
        TRY(runner->Run(study, trials[i]));
      }
      return {};
    };
    std::vector<std::future<Status>> helpers;
    for (auto runner = ++runners.begin(); runner != runners.end(); ++runner) {
      helpers.push_back(std::async(std::launch::async, work, &*runner));
    }
    const Status worked = work(&runners.front());
    next = trials.size();
    for (std::future<Status>& helper : helpers) TRY(helper.get());
    TRY(worked);
  }
  for (const Trial& trial : trials) {
    if (trial.noise.empty()) continue;
    double ratios = 0;
    for (const Noise& noise : trial.noise) ratios += noise.ratio();
    report.layers[trial.layer].snr_alone_db =
        Decibels(ratios / static_cast<double>(trial.noise.size()));
  }
  return {};
}

model::CompileResult<model::Graph> ReadSourceModel(ByteView file, const std::string& name,
                                                   const std::string& signature) {
  if (model::ParseTvn(file)) {
    return Fail(EINVAL,
                "{} is compiled, and has no graph to judge; give the .tflite or .circle file",
                name);
  }
  model::CompileResult<model::Graph> graph = model::ReadGraph(file, signature);
  if (!graph) graph.error().text = fmt::format("{}: {}", Printable(name), graph.error().text);
  return graph;
}

}  // namespace

Status AccuracyOptions::Apply(const Settings& settings) {
  machine = sim::BuiltInMachine(settings.TopsOf(0));
  if (!settings.machine_file.empty()) {
    machine = TRY(profile::ReadMachineFile(settings.machine_file, machine));
  }
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  threads = std::clamp<unsigned>(CPU_COUNT(&cores), 1, settings.num_threads);
  return {};
}

model::CompileResult<AccuracyReport> JudgeAccuracy(const model::Graph& model,
                                                   const model::Graph* reference,
                                                   const AccuracyOptions& options) {
  AccuracyReport report{.model = options.model_name, .reference = options.reference_name};
  Study study(options);
  const model::CompileResult<void> opened = study.Open(model, reference, report);
  if (!opened) return tl::unexpected(opened.error());
  report.inputs = study.size();
  report.sampled_inputs = study.sample.size();
  const Statistics statistics = TRY(CompareAll(study, report));
  if (!options.pixel_range.empty() && !report.pixels) {
    report.warnings.push_back({"the pixel range has no effect, since no input is a picture"});
  }
  TRY(TryEachLayerAlone(study, report));
  FindCauses(study.layers, statistics, report.layers);
  std::ranges::stable_sort(report.layers, {}, [](const LayerAccuracy& layer) {
    return layer.snr_alone_db.value_or(HUGE_VAL);
  });
  TRY(FindTrade(study, report));
  return report;
}

model::CompileResult<AccuracyReport> JudgeAccuracy(ByteView model, ByteView reference,
                                                   const AccuracyOptions& options) {
  const auto graph = ReadSourceModel(model, options.model_name, options.compile.signature);
  if (!graph) return tl::unexpected(graph.error());
  if (options.reference_name.empty()) return JudgeAccuracy(*graph, nullptr, options);
  const auto other = ReadSourceModel(reference, options.reference_name, options.compile.signature);
  if (!other) return tl::unexpected(other.error());
  return JudgeAccuracy(*graph, &*other, options);
}

}  // namespace trinity::toolkit
