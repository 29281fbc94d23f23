#include "toolkit/accuracy/exact_network.h"

#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/support.h"

namespace trinity::toolkit {

model::CompileResult<model::Graph> ChosenPart(const model::Graph& source,
                                              const model::CompileOptions& options) {
  TRY(model::CheckGraph(source));
  model::Graph graph = source;
  std::vector<model::Diagnostic> warnings;
  const model::CompileResult<void> chosen = model::ChooseEdges(graph, options, warnings);
  if (!chosen) return tl::unexpected(chosen.error());
  if (std::ranges::count(graph.nodes, model::OperatorKind::kVarHandle, &model::Node::kind) != 0) {
    return Fail(EINVAL, "it keeps variables from run to run, but each input is judged by itself");
  }
  model::DropUnneeded(graph);
  return graph;
}

model::CompileOptions KeepingShapes(const model::Graph& graph) {
  model::CompileOptions options;
  for (const int32_t input : graph.inputs) {
    options.input_shapes.push_back(graph.tensors[input].shape);
  }
  return options;
}

void ForgetPlans(model::Graph& graph) {
  for (model::Node& node : graph.nodes) node.plan = {};
  for (model::Tensor& tensor : graph.tensors) {
    if (tensor.source == model::Tensor::Source::kComputed) {
      tensor.source = model::Tensor::Source::kNone;
    }
  }
}

model::CompileResult<std::unique_ptr<ExactNetwork>> ExactNetwork::Create(
    const model::Graph& source, model::CompileOptions options, unsigned threads) {
  options.keep_layers = true;
  model::CompileResult<model::Translation> translation = model::Translate(source, options);
  if (!translation) return tl::unexpected(translation.error());
  const model::CompileResult<model::Graph> part = ChosenPart(source, options);
  if (!part) return tl::unexpected(part.error());
  model::CompileResult<model::Survey> survey = model::SurveyGraph(*part, KeepingShapes(*part));
  if (!survey) return tl::unexpected(survey.error());
  auto network = std::make_unique<ExactNetwork>(threads);
  network->graph_ = std::move(survey->planned);
  TRY(network->Load(TRY(model::WriteToMemory(*std::move(translation)))));
  return network;
}

Status ExactNetwork::Load(const model::Compiled& compiled) {
  const model::Tvn tvn = TRY(model::ParseTvn(compiled.tvn));
  program_ = TRY(model::DecodeProgram(tvn.program));
  for (uint32_t i = 0; i < tvn.meta.segment_num; ++i) {
    segments_.emplace_back(tvn.meta.segment_size[i]);
  }
  std::ranges::copy(tvn.weights, segments_[tvn.meta.weight_seg_idx].begin());
  state_segment_ = model::StateSegment(tvn.meta);
  warnings_ = compiled.warnings;
  inputs_ = TRY(EdgesOf(compiled.tvn, model::Side::kInput));
  outputs_ = TRY(EdgesOf(compiled.tvn, model::Side::kOutput));
  const auto place_of = [&](const ModelEdge& edge) {
    return std::span(segments_[edge.tensor.segment])
        .subspan(edge.tensor.offset, model::DenseSize(edge.tensor));
  };
  const MutableByteView kept = place_of(outputs_.back());
  outputs_.pop_back();
  for (size_t i = 0; i < inputs_.size(); ++i) places_[graph_.inputs[i]] = place_of(inputs_[i]);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    places_.emplace(graph_.outputs[i], place_of(outputs_[i]));
  }
  for (const model::LayerOutput& layer : compiled.layers) {
    places_.emplace(layer.tensor_index, kept.subspan(layer.offset, layer.bytes));
  }
  return {};
}

Status ExactNetwork::Run(const RealInputs& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int32_t input = graph_.inputs[i];
    StoreReals(inputs[i], FormOf(graph_.tensors[input]), places_.at(input));
  }
  if (state_segment_) std::ranges::fill(segments_[*state_segment_], std::byte{0});
  const std::vector<MutableByteView> views(segments_.begin(), segments_.end());
  const std::atomic<bool> never = false;
  TRY(simulator_.Run(program_, views, 0, never));
  return {};
}

TensorValues ExactNetwork::ValuesOf(int32_t tensor) const {
  return {FormOf(graph_.tensors[tensor]), places_.at(tensor)};
}

}  // namespace trinity::toolkit
