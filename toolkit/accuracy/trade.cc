// A choice of layers is tried by running the dequantized model with each tensor rounded to its own
// steps, or to those of 16 bits.
#include "toolkit/accuracy/trade.h"

#include <algorithm>
#include <utility>

#include "toolkit/accuracy/widening.h"

namespace trinity::toolkit {
namespace {

// Of the loss that 16 bits in every layer would mend, the choice may leave this share.
constexpr double kShareLeft = 0.1;
// Each of so few tensors is tried without, since a worse one may already have brought it along.
constexpr size_t kMostToPrune = 6;

class TradeSearch {
 public:
  explicit TradeSearch(Study& study)
      : study_(study), graph_(study.exact->graph()), network_(study.own_program) {}

  bool is_circle() const {
    return std::ranges::count(graph_.nodes, model::Arithmetic::kReal, &model::Node::arithmetic) !=
           0;
  }

  // `tensors` are the candidates, worst first. The result is empty if 16 bits would not help.
  Result<LayerSet> Choose(std::vector<int32_t> tensors) {
    for (const size_t index : study_.sample) sample_.push_back(TRY(Prepare(index)));
    const double worst = TRY(LossWith({}));
    const double best = TRY(LossWith(tensors));
    if (best >= worst / 2) return LayerSet();
    const double enough = best + (kShareLeft * (worst - best));
    size_t too_few = 0;
    while (tensors.size() > too_few + 1) {
      const size_t middle = (too_few + tensors.size()) / 2;
      if (TRY(LossWith(std::span(tensors).first(middle))) <= enough) {
        tensors.resize(middle);
      } else {
        too_few = middle;
      }
    }
    for (size_t i = tensors.size() <= kMostToPrune ? tensors.size() - 1 : 0; i-- > 0;) {
      std::vector<int32_t> fewer = tensors;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      if (TRY(LossWith(fewer)) <= enough) tensors = fewer;
    }
    return LayersFor(tensors);
  }

  Result<Scores> ScoresOnAllInputs(const LayerSet& layers) {
    const Changes changes = ChangesFor(layers);
    Scorer scorer(graph_);
    for (size_t i = 0; i < study_.size(); ++i) {
      TRY(study_.options.progress("Trying the trade", i, study_.size()));
      TRY(Try(TRY(Prepare(i)), changes, scorer));
    }
    return scorer.Summary();
  }

 private:
  struct Case {
    RealInputs inputs;
    Scorer::Outputs baseline;
    std::optional<size_t> true_class;
  };

  Result<Case> Prepare(size_t index) {
    Case prepared{TRY(study_.Read(index))};
    TRY(study_.baseline->Run(study_.ForBaseline(prepared.inputs)));
    prepared.baseline = OutputsOf(*study_.baseline, study_.twins.outputs);
    prepared.true_class = study_.TrueClass(index);
    return prepared;
  }

  Status Try(const Case& each, const Changes& changes, Scorer& scorer) {
    TRY(network_.RunChanged(each.inputs, changes));
    scorer.Add(each.baseline, OutputsOf(network_, graph_.outputs), each.true_class);
    return {};
  }

  LayerSet LayersFor(std::span<const int32_t> tensors) const {
    LayerSet layers;
    for (const int32_t tensor : tensors) AddLayersAround(graph_, tensor, layers);
    return layers;
  }

  Changes ChangesFor(const LayerSet& layers) const {
    const std::vector<bool> wide = WideTensors(graph_, layers);
    const bool widens_weights = is_circle();
    Changes changes;
    for (const JudgedLayer& layer : study_.layers) {
      if (!layer.form.is_quantized() || layer.form.scale <= 0) continue;
      const bool gains = wide[layer.tensor] && layer.form.has_8_bits();
      changes.rounded[layer.tensor] = RoundingOf(gains ? WideFormOf(layer.form) : layer.form);
      if (!widens_weights || !layer.op_index || !layers.contains(*layer.op_index)) continue;
      // Weights of 16 bits are as good as the reference's floats.
      const std::optional<size_t> step = study_.own_program.producers[layer.tensor];
      if (const std::optional<size_t> twin = study_.TwinStep(layer.tensor); twin && step) {
        changes.substitutes[*step] = &study_.reference_program.steps[*twin];
      }
    }
    return changes;
  }

  Result<double> LossWith(std::span<const int32_t> tensors) {
    const Changes changes = ChangesFor(LayersFor(tensors));
    Scorer scorer(graph_);
    for (size_t i = 0; i < sample_.size(); ++i) {
      TRY(study_.options.progress("Choosing layers", i, sample_.size()));
      TRY(Try(sample_[i], changes, scorer));
    }
    return scorer.Summary().loss;
  }

  Study& study_;
  const model::Graph& graph_;
  FloatNetwork network_;
  std::vector<Case> sample_;
};

bool HasScalesByChannel(const model::Graph& graph) {
  return std::ranges::any_of(graph.tensors,
                             [](const auto& each) { return each.scale_count() > 1; });
}

}  // namespace

Status FindTrade(Study& study, AccuracyReport& report) {
  const model::Graph& graph = study.exact->graph();
  report.cycles = TRY(CyclesWith(graph, {}, study.options.machine));
  std::vector<int32_t> candidates;
  for (const LayerAccuracy& layer : report.layers) {
    if (layer.snr_alone_db && layer.op_index && layer.form.has_8_bits()) {
      candidates.push_back(study.layers[layer.position].tensor);
    }
  }
  if (candidates.empty() || report.scores.loss == 0) {
    report.why_no_trade = candidates.empty() ? "No layer rounds its results to 8 bits."
                                             : "The model gives the baseline's results.";
    return {};
  }
  TradeSearch search(study);
  const LayerSet layers = TRY(search.Choose(candidates));
  Trade trade;
  if (!layers.empty()) trade.expected = TRY(search.ScoresOnAllInputs(layers));
  if (layers.empty() || trade.expected.loss >= report.scores.loss) {
    report.why_no_trade =
        "16 bits would not recover half of the loss. It comes from the weights, from values that "
        "saturate, or from the types of the inputs and outputs.";
    return {};
  }
  for (size_t i = 0; i < trade.expected.outputs.size(); ++i) {
    trade.expected.outputs[i].name = report.scores.outputs[i].name;
  }
  std::optional<uint32_t> previous;
  for (const JudgedLayer& layer : study.layers) {
    const std::optional<uint32_t> index = layer.op_index;
    if (!index || !layers.contains(*index) || std::exchange(previous, index) == index) continue;
    // A quantizer puts the conversions in by itself.
    const bool converts = layer.operator_name == "QUANTIZE" || layer.operator_name == "DEQUANTIZE";
    if (!converts) trade.layers.push_back(layer.name);
  }
  if (const auto cycles = CyclesWith(graph, layers, study.options.machine)) trade.cycles = *cycles;
  if (search.is_circle()) trade.one_granularity = HasScalesByChannel(graph) ? "channel" : "layer";
  report.trade = std::move(trade);
  return {};
}

}  // namespace trinity::toolkit
