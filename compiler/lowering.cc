#include "compiler/lowering.h"

#include "base/text.h"
#include "compiler/cut.h"
#include "compiler/describe_layers.h"
#include "compiler/edges.h"
#include "model/tvn.h"

namespace trinity::model {
namespace {

class Lowering {
 public:
  Lowering(const Graph& graph, const CompileOptions& options) : graph_(graph), options_(options) {}

  Status Run(Refusals& refusals) {
    const Edges edges{options_, builder_, emitter_, meta_};
    for (const int32_t input : graph_.inputs) {
      emitter_.Bind(input, TRY(edges.AddInput(TRY(FormOfEdge(input, "a model input")))));
    }
    for (const Node& node : graph_.nodes) {
      const Status lowered = emitter_.Lower(node);
      if (lowered) continue;
      if (lowered.error().code == EFBIG) {
        return Unfit("{}; split the model", lowered.error().reason);
      }
      refusals.AddNode(node, lowered.error());
    }
    if (!refusals.empty()) return Unfit("an operator is refused");
    for (const int32_t output : graph_.outputs) {
      TRY(FormOfEdge(output, "a model output"));
      TRY(edges.AddOutput(emitter_.ValueOf(output)));
    }
    return options_.keep_layers ? AddLayersOutput() : Status();
  }

  // The weights are read from `owner` as the file is written.
  Result<Translation> Package(const std::shared_ptr<const Graph>& owner) && {
    LinkedProgram program = TRY(std::move(builder_).Link());
    SetField(meta_.name, options_.name);
    if (options_.triv2_layout) {
      meta_.npu_version = uint64_t{options_.tops} << NPU_VERSION_TOPS_SHIFT;
    }
    meta_.segment_num = program.segment_sizes.size();
    std::ranges::copy(program.segment_sizes, meta_.segment_size);
    meta_.weight_seg_idx = kWeightSegment;
    if (program.state_segment) SetStateSegment(meta_, *program.state_segment);

    const LayerTable table = MakeLayerTable(graph_, program);
    Bytes head = EncodeTvn({meta_, EncodeLayerTable(table), EncodeProgram(program.instructions)});
    auto meta = Load<npubin_meta>(head);
    meta.weight_size = program.weights.size();
    meta.size += meta.weight_size;
    std::memcpy(head.data(), &meta, sizeof meta);
    auto write = [owner, head = std::move(head),
                  weights = std::move(program.weights)](const ByteSink& sink) -> Status {
      TRY(sink(head));
      return weights.Write(sink);
    };
    std::set<uint32_t> beyond_chip;
    for (const LayerTable::Layer& layer : table.beyond_chip.operators) beyond_chip.insert(layer.id);
    return Translation{.write_tvn = std::move(write),
                       .tvn_bytes = meta.size,
                       .weight_bytes = meta.weight_size,
                       .instructions = program.instructions.size(),
                       .beyond_chip = table.beyond_chip,
                       .before_beyond_chip = CutBefore(graph_, beyond_chip).macs,
                       .layers = std::move(layers_)};
  }

 private:
  Result<Form> FormOfEdge(int32_t index, std::string_view role) const {
    const Tensor& tensor = graph_.tensors[index];
    if (tensor.source == Tensor::Source::kNone || tensor.source == Tensor::Source::kState) {
      return Unfit("{} is tensor {}, which no operator computes", role, tensor.number);
    }
    TRY(CheckShape(tensor.shape, tensor.type));
    return tensor.Describe(role);
  }

  // Gives each watched tensor its part of the last output.
  int64_t ListLayers() {
    std::vector<bool> watched(graph_.tensors.size());
    for (const int32_t tensor : graph_.watched) watched[tensor] = true;
    uint64_t end = 0;
    for (uint32_t index = 0; index < graph_.layers.size(); ++index) {
      for (const int32_t tensor : graph_.layers[index].outputs) {
        if (!watched[tensor]) continue;
        const Value value = emitter_.ValueOf(tensor);
        layers_.push_back({.tensor_index = static_cast<uint32_t>(tensor),
                           .operator_index = index,
                           .name = std::string(graph_.tensors[tensor].name),
                           .operator_name = graph_.layers[index].operator_name,
                           .type = DataTypeOf(value.type),
                           .type_name = NameOf(value.type),
                           .shape = {value.shape.begin(), value.shape.end()},
                           .scale = value.scale,
                           .zero_point = value.zero_point,
                           .offset = RoundUp(end, sizeof(int64_t)),
                           .bytes = value.bytes()});
        end = layers_.back().offset + value.bytes();
      }
    }
    return std::max<int64_t>(static_cast<int64_t>(end), 1);
  }

  Status AddLayersOutput() {
    const Value all = TRY(emitter_.NewValue({{ListLayers()}}));
    for (const LayerOutput& layer : layers_) {
      const Value bytes{{}, emitter_.ValueOf(static_cast<int32_t>(layer.tensor_index)).address};
      const View part = View::Dense({static_cast<int64_t>(layer.bytes)});
      TRY(emitter_.Move(Opcode::kConcatenate, bytes, part, all,
                        {part.shape, part.strides, static_cast<int64_t>(layer.offset)}));
    }
    return Edges{{}, builder_, emitter_, meta_}.AddOutput(all);
  }

  const Graph& graph_;
  const CompileOptions& options_;
  ProgramBuilder builder_;
  Emitter emitter_{graph_, builder_};
  npubin_meta meta_{};
  std::vector<LayerOutput> layers_;
};

}  // namespace

Result<Translation> Lower(const std::shared_ptr<const Graph>& graph, const CompileOptions& options,
                          Refusals& refusals) {
  Lowering lowering(*graph, options);
  TRY(lowering.Run(refusals));
  return std::move(lowering).Package(graph);
}

}  // namespace trinity::model
