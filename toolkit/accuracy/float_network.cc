#include "toolkit/accuracy/float_network.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "base/text.h"
#include "compiler/passes/passes.h"
#include "emul/sim/simulator.h"
#include "toolkit/accuracy/dequantize.h"
#include "toolkit/accuracy/host_operators.h"

namespace trinity::toolkit {
namespace {

using Source = model::Tensor::Source;

bool Varies(const model::Graph& graph, int32_t index) {
  return index >= 0 && (graph.tensors[index].source == Source::kInput ||
                        graph.tensors[index].source == Source::kComputed);
}

Result<FloatStep::Run> PlanHostStep(model::Graph& graph, const model::Node& node) {
  const HostPlan plan = TRY(PlanOnHost({graph, node}));
  model::Tensor& output = graph.tensors[node.outputs[0]];
  TRY(model::CheckShape(plan.shape, output.type));
  if (output.source != Source::kNone) return model::Unfit("its output already has a value");
  output.shape = plan.shape;
  output.source = Source::kComputed;
  std::vector<const float*> operands;
  std::vector<size_t> varying;
  for (const int32_t input : node.inputs) {
    if (Varies(graph, input)) varying.push_back(operands.size());
    operands.push_back(
        input < 0 ? nullptr : reinterpret_cast<const float*>(graph.tensors[input].data.data()));
  }
  return [=](std::span<const ByteView> inputs, std::span<const MutableByteView> outputs) {
    std::vector<const float*> all = operands;
    for (size_t i = 0; i < varying.size(); ++i) {
      all[varying[i]] = reinterpret_cast<const float*>(inputs[i].data());
    }
    plan.run(all, reinterpret_cast<float*>(outputs[0].data()));
    return Status();
  };
}

// One node's instructions.
struct NodeProgram {
  Status Run(std::span<const ByteView> inputs, std::span<const MutableByteView> outputs) const {
    // No instruction writes to its inputs or its weights.
    const auto lend = [](ByteView bytes) {
      return MutableByteView(const_cast<std::byte*>(bytes.data()), bytes.size());
    };
    std::vector<MutableByteView> segments(sizes.size());
    segments[model::kWeightSegment] = lend(weights);
    for (size_t i = 0; i < inputs.size(); ++i) segments[input_segments[i]] = lend(inputs[i]);
    for (size_t i = 0; i < outputs.size(); ++i) segments[output_segments[i]] = outputs[i];
    std::vector<Bytes> own;
    for (size_t i = 0; i < segments.size(); ++i) {
      if (segments[i].empty()) segments[i] = own.emplace_back(sizes[i]);
    }
    const std::atomic<bool> never = false;
    TRY(sim::Simulator(1).Run(program, segments, 0, never));
    return {};
  }

  model::Program program;
  Bytes weights;
  std::vector<uint32_t> sizes;
  std::vector<uint32_t> input_segments;
  std::vector<uint32_t> output_segments;
};

// Gives nothing if the node's results have become constants.
Result<FloatStep::Run> PlanSimulatedStep(model::Graph& graph, const model::Node& node) {
  graph.nodes = {node};
  graph.nodes[0].layer = 0;
  model::Refusals refusals;
  model::WorkOutShapes(graph, refusals);
  if (!refusals.empty()) return model::Unfit("{}", refusals.ReasonOf(0));
  if (graph.nodes.empty()) return FloatStep::Run();

  const auto step = std::make_shared<NodeProgram>();
  model::ProgramBuilder builder;
  model::Emitter emitter(graph, builder);
  std::map<int32_t, uint32_t> segments;
  for (const int32_t input : node.inputs) {
    if (!Varies(graph, input)) continue;
    if (!segments.contains(input)) {
      segments[input] = builder.GiveSegment(emitter.ValueOf(input).address);
    }
    step->input_segments.push_back(segments[input]);
  }
  TRY(emitter.Lower(graph.nodes[0]));
  for (const int32_t output : node.outputs) {
    const model::Value value = TRY(emitter.Separate(emitter.ValueOf(output)));
    step->output_segments.push_back(builder.GiveSegment(value.address));
  }
  const model::LinkedProgram linked = TRY(std::move(builder).Link());
  step->program = TRY(model::DecodeProgram(model::EncodeProgram(linked.instructions)));
  step->sizes = linked.segment_sizes;
  TRY(linked.weights.Write([&](ByteView piece) {
    step->weights.insert(step->weights.end(), piece.begin(), piece.end());
    return Status();
  }));
  return std::bind_front(&NodeProgram::Run, step);
}

std::vector<int32_t> ProbesOf(const FloatProgram& program) {
  std::set<int32_t> wanted(program.graph.outputs.begin(), program.graph.outputs.end());
  const auto is_float = [&](int32_t tensor) {
    return program.graph.tensors[tensor].type == model::ElementType::kFloat32;
  };
  for (size_t i = program.steps.size(); i-- > 0;) {
    const FloatStep& step = program.steps[i];
    const bool sorts = step.kind == model::OperatorKind::kDetectionPostProcess;
    for (const int32_t output : step.outputs) {
      if ((sorts || !is_float(output)) && wanted.erase(output) != 0) {
        wanted.insert(step.inputs.begin(), step.inputs.end());
      }
    }
  }
  std::erase_if(wanted, [&](int32_t t) { return !is_float(t) || !Varies(program.graph, t); });
  return {wanted.begin(), wanted.end()};
}

}  // namespace

Result<FloatProgram> FloatProgram::Create(const model::Graph& source) {
  FloatProgram program{Dequantized(source)};
  model::Graph& graph = program.graph;
  program.producers.resize(graph.tensors.size());
  std::vector<model::Node> planned;
  for (model::Node& node : std::exchange(graph.nodes, {})) {
    FloatStep step{.kind = node.kind, .outputs = node.outputs};
    for (const int32_t input : node.inputs) {
      if (Varies(graph, input)) step.inputs.push_back(input);
    }
    Result<FloatStep::Run> run =
        NeedsHost(node.kind) ? PlanHostStep(graph, node) : PlanSimulatedStep(graph, node);
    if (!run) {
      return Fail(EINVAL, "{} (operator {}) cannot run in floats: {}", node.name(),
                  node.layer.value_or(0), run.error().reason);
    }
    if (!*run) continue;
    step.run = *std::move(run);
    for (const int32_t output : step.outputs) program.producers[output] = program.steps.size();
    program.steps.push_back(std::move(step));
    planned.push_back(std::move(node));
  }
  graph.nodes = std::move(planned);
  for (const auto* edges : {&graph.inputs, &graph.outputs}) {
    for (const int32_t edge : *edges) {
      TRY(graph.tensors[edge].Describe("an input or output"));
      if (graph.tensors[edge].source == Source::kNone) {
        return Fail(EINVAL, "nothing computes its output {}", Printable(graph.tensors[edge].name));
      }
    }
  }
  program.probes = ProbesOf(program);
  return program;
}

FloatNetwork::FloatNetwork(const FloatProgram& program)
    : program_(program), last_uses_(program.graph.tensors.size()) {
  for (size_t i = 0; i < program.steps.size(); ++i) {
    for (const int32_t input : program.steps[i].inputs) last_uses_[input] = i;
  }
  for (const auto* kept : {&program.graph.outputs, &program.probes}) {
    for (const int32_t tensor : *kept) last_uses_[tensor] = SIZE_MAX;
  }
  for (const model::Tensor& tensor : program.graph.tensors) views_.push_back(tensor.data);
}

TensorValues FloatNetwork::ValuesOf(int32_t tensor) const {
  return {FormOf(graph().tensors[tensor]), views_[tensor]};
}

Status FloatNetwork::Run(const RealInputs& inputs, const Changes& changes, bool keeps_all) {
  Restart();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int32_t input = graph().inputs[i];
    StoreReals(inputs[i], FormOf(graph().tensors[input]), Claim(input));
    Round(input, changes);
  }
  return RunSteps(changes, keeps_all);
}

Status FloatNetwork::RunChanged(const FloatNetwork& base, const Changes& changes) {
  Restart();
  views_ = base.views_;
  for (const int32_t input : graph().inputs) {
    if (!changes.rounded.contains(input)) continue;
    std::ranges::copy(base.views_[input], Claim(input).begin());
    Round(input, changes);
  }
  return RunSteps(changes, /*keeps_all=*/false);
}

Status FloatNetwork::RunSteps(const Changes& changes, bool keeps_all) {
  const auto is_new = [&](int32_t tensor) { return claimed_.contains(tensor); };
  const auto is_rounded = [&](int32_t tensor) { return changes.rounded.contains(tensor); };
  for (size_t i = 0; i < program_.steps.size(); ++i) {
    const FloatStep& step = program_.steps[i];
    const auto substitute = changes.substitutes.find(i);
    const bool is_replaced = substitute != changes.substitutes.end();
    if (!is_replaced && !step.inputs.empty() && std::ranges::none_of(step.inputs, is_new) &&
        std::ranges::none_of(step.outputs, is_rounded)) {
      continue;
    }
    std::vector<ByteView> inputs;
    std::vector<MutableByteView> outputs;
    inputs.reserve(step.inputs.size());
    outputs.reserve(step.outputs.size());
    for (const int32_t input : step.inputs) inputs.push_back(views_[input]);
    for (const int32_t output : step.outputs) outputs.push_back(Claim(output));
    TRY((is_replaced ? *substitute->second : step).run(inputs, outputs));
    for (const int32_t output : step.outputs) Round(output, changes);
    for (const int32_t input : step.inputs) {
      if (!keeps_all && last_uses_[input] == i) Release(input);
    }
  }
  return {};
}

void FloatNetwork::Restart() {
  while (!claimed_.empty()) Release(claimed_.begin()->first);
}

// New memory would cost a page fault for each thousand floats, so buffers are used again.
MutableByteView FloatNetwork::Claim(int32_t tensor) {
  const size_t size = FormOf(graph().tensors[tensor]).bytes();
  const auto spare = spare_.lower_bound(size);
  Bytes& buffer = claimed_[tensor];
  buffer = spare != spare_.end() ? std::move(spare_.extract(spare).mapped()) : Bytes(size);
  views_[tensor] = std::span(buffer).first(size);
  return std::span(buffer).first(size);
}

void FloatNetwork::Release(int32_t tensor) {
  auto entry = claimed_.extract(tensor);
  if (!entry) return;
  const size_t size = entry.mapped().size();
  spare_.emplace(size, std::move(entry.mapped()));
}

void FloatNetwork::Round(int32_t tensor, const Changes& changes) {
  const auto found = changes.rounded.find(tensor);
  if (found == changes.rounded.end() || !FormOf(graph().tensors[tensor]).is_float()) return;
  auto* reals = reinterpret_cast<float*>(claimed_.at(tensor).data());
  RoundToSteps(found->second, {reals, views_[tensor].size() / sizeof(float)});
}

}  // namespace trinity::toolkit
