#include "model/compiler/compiler.h"

#include "base/text.h"
#include "model/compiler/edges.h"
#include "model/compiler/lowerings.h"
#include "model/compiler/refusals.h"
#include "model/layer_table.h"
#include "model/tvn.h"

namespace trinity::model {
namespace {

const Lowering* FindLowering(std::string_view name) {
  for (const auto group :
       {ConvolutionLowerings, BinaryLowerings, UnaryLowerings, ReductionLowerings, ResizeLowerings,
        SliceLowerings, MovementLowerings}) {
    for (const Lowering& lowering : group()) {
      if (lowering.name == name) return &lowering;
    }
  }
  return nullptr;
}

std::string LayerName(const Graph& graph, uint32_t index) {
  const Operator& op = graph.operators[index];
  std::string_view name = op.outputs.empty() ? "" : graph.tensors[op.outputs[0]].name;
  name = name.substr(0, name.find('\0'));
  return name.empty() ? fmt::format("{}_{}", op.name, index) : std::string(name);
}

// An operator that left no instruction counts as folded into the first one that reads its output,
// or failing that, into the one that made its input.
LayerTable MakeLayerTable(const Graph& graph, const LinkedProgram& program) {
  LayerTable table;
  const auto count = static_cast<uint32_t>(graph.operators.size());
  std::vector<std::optional<size_t>> origin_of_layer(count);
  for (uint32_t i = 0; i < program.layers.size(); ++i) {
    const std::optional<uint32_t> layer = program.layers[i];
    if (!layer) continue;
    if (!origin_of_layer[*layer]) origin_of_layer[*layer] = table.origins.size();
    table.origins.push_back({i, {*layer}});
  }
  std::vector<std::optional<size_t>> origin_of_tensor(graph.tensors.size());
  const auto inherit = [&](uint32_t layer, const auto& from, const auto& to) {
    std::optional<size_t>& origin = origin_of_layer[layer];
    for (const int32_t tensor : from) {
      if (origin || tensor < 0 || !origin_of_tensor[tensor]) continue;
      origin = origin_of_tensor[tensor];
      table.origins[*origin].layer_ids.push_back(layer);
    }
    for (const int32_t tensor : to) {
      if (tensor >= 0) origin_of_tensor[tensor] = origin;
    }
  };
  for (uint32_t layer = count; layer-- > 0;) {
    inherit(layer, graph.operators[layer].outputs, graph.operators[layer].inputs);
  }
  for (uint32_t layer = 0; layer < count; ++layer) {
    inherit(layer, graph.operators[layer].inputs, graph.operators[layer].outputs);
    table.layers.push_back({layer, LayerName(graph, layer)});
  }
  return table;
}

class Compiler {
 public:
  Compiler(const Graph& graph, const CompileOptions& options)
      : graph_(graph),
        options_(options),
        values_(graph.tensors.size()),
        is_shape_(graph.tensors.size()) {}

  Result<Compiled> Run() && {
    TRY(CheckEdgeCounts());
    for (const int32_t tensor : graph_.inputs) {
      if (const Status added = AddInput(tensor); !added) {
        refusals_.Add(added.error());
        Presume(tensor);
      }
    }
    for (uint32_t i = 0; i < graph_.operators.size(); ++i) TRY(AddOperator(i));
    TRY(refusals_.Verdict());
    builder_.SetLayer(std::nullopt);
    for (const int32_t tensor : graph_.outputs) {
      TRY(edges_.AddOutput(TRY(Resolve(graph_, values_, builder_, tensor, "a model output"))));
    }
    if (options_.keep_layers) TRY(AddLayersOutput());
    compiled_.tvn = Package(TRY(std::move(builder_).Link()));
    return std::move(compiled_);
  }

 private:
  Status CheckEdgeCounts() const {
    const size_t outputs = graph_.outputs.size() + (options_.keep_layers ? 1 : 0);
    if (graph_.inputs.size() <= MAX_TENSORS && outputs <= MAX_TENSORS && !graph_.outputs.empty()) {
      return {};
    }
    return Unfit(
        "the model needs {} inputs and {} outputs, but TRIV2 takes at most {} of each, and at "
        "least one output; join or drop some",
        graph_.inputs.size(), outputs, MAX_TENSORS);
  }

  Status AddInput(int32_t tensor) {
    Value wanted = TRY(Describe(graph_.tensors[tensor], "a model input"));
    for (const Operator& op : graph_.operators) {
      if (op.name == "QUANTIZE" && op.inputs == std::vector{tensor} && op.outputs.size() == 1 &&
          wanted.type == ElementType::kFloat32) {
        const auto quantized = Describe(graph_.tensors[op.outputs[0]], "");
        if (quantized) wanted.quantized = std::make_shared<Value>(*quantized);
      }
    }
    values_[tensor] = TRY(edges_.AddInput(wanted));
    return {};
  }

  // After a refusal, takes a tensor to be as declared, so that its readers are judged on their own.
  void Presume(int32_t index) {
    const Tensor& tensor = graph_.tensors[index];
    values_[index].reset();
    if (const auto declared = Describe(tensor, "")) {
      if (auto value = NewValue(builder_, *declared, tensor.shape)) values_[index] = *value;
    }
  }

  // Models with a resizable batch work out shapes as they run. Here shapes are fixed, so an
  // operator that takes one goes by its declared output, and these are left out.
  bool ComputesShape(const Operator& op) const {
    if (op.name == "SHAPE") return true;
    const auto is_shape = [&](int32_t tensor) { return tensor >= 0 && is_shape_[tensor]; };
    const auto is_fixed = [&](int32_t tensor) {
      return tensor < 0 || is_shape_[tensor] || !graph_.tensors[tensor].data.empty();
    };
    return std::ranges::any_of(op.inputs, is_shape) && std::ranges::all_of(op.inputs, is_fixed);
  }

  Status Lower(const Operator& op) {
    const Lowering* lowering = FindLowering(op.name);
    if (lowering == nullptr) return Unfit("the device has no such operator");
    TRY(lowering->lower({graph_, op, values_, builder_, lowering->opcode}));
    for (const int32_t tensor : op.outputs) {
      if (!values_[tensor]) return Unfit("it has more outputs than it should");
    }
    return {};
  }

  // Fails only at a limit of the whole model; an operator's own fault joins the refusals.
  Status AddOperator(uint32_t index) {
    const Operator& op = graph_.operators[index];
    if (ComputesShape(op)) {
      for (const int32_t tensor : op.outputs) is_shape_[tensor] = true;
      return {};
    }
    builder_.SetLayer(index);
    const Status lowered = Lower(op);
    if (!lowered && lowered.error().code == EFBIG) {
      return Unfit("{}; split the model", lowered.error().reason);
    }
    if (!lowered) refusals_.AddOperator(op.name, index, lowered.error());
    for (const int32_t tensor : op.outputs) {
      if (!lowered) Presume(tensor);
      if (lowered && options_.keep_layers) KeepLayer(index, tensor);
    }
    return {};
  }

  void KeepLayer(uint32_t index, int32_t tensor) {
    const Value& value = *values_[tensor];
    const auto& layers = compiled_.layers;
    const uint64_t end = layers.empty() ? 0 : layers.back().offset + layers.back().bytes;
    compiled_.layers.push_back({.tensor_index = static_cast<uint32_t>(tensor),
                                .operator_index = index,
                                .name = std::string(graph_.tensors[tensor].name),
                                .operator_name = graph_.operators[index].name,
                                .type = DataTypeOf(value.type),
                                .shape = {value.shape.begin(), value.shape.end()},
                                .scale = value.scale,
                                .zero_point = value.zero_point,
                                .offset = RoundUp(end, sizeof(int64_t)),
                                .bytes = value.bytes()});
    kept_.push_back(value.address);
  }

  Status AddLayersOutput() {
    const auto& layers = compiled_.layers;
    const Dims size{
        layers.empty() ? 1 : static_cast<int64_t>(layers.back().offset + layers.back().bytes)};
    const Value all = TRY(NewValue(builder_, {}, size));
    for (size_t i = 0; i < layers.size(); ++i) {
      const View part = View::Dense({static_cast<int64_t>(layers[i].bytes)});
      TRY(EmitCopy(builder_, Opcode::kConcatenate, {kept_[i]}, part, all,
                   {part.shape, part.strides, static_cast<int64_t>(layers[i].offset)}));
    }
    return Edges({}, builder_, meta_).AddOutput(all);
  }

  Bytes Package(const LinkedProgram& program) {
    SetField(meta_.name, options_.name);
    if (options_.triv2_layout) {
      meta_.npu_version = uint64_t{options_.tops} << NPU_VERSION_TOPS_SHIFT;
    }
    meta_.segment_num = program.segment_sizes.size();
    std::ranges::copy(program.segment_sizes, meta_.segment_size);
    meta_.weight_seg_idx = kWeightSegment;
    return EncodeTvn({meta_, EncodeLayerTable(MakeLayerTable(graph_, program)),
                      EncodeProgram(program.instructions), program.weights});
  }

  const Graph& graph_;
  const CompileOptions& options_;
  ProgramBuilder builder_;
  npubin_meta meta_{};
  Edges edges_{options_, builder_, meta_};
  Values values_;
  std::vector<bool> is_shape_;
  std::vector<Address> kept_;  // the buffers of compiled_.layers
  Refusals refusals_;
  Compiled compiled_;
};

}  // namespace

Result<Compiled> Compile(ByteView tflite, const CompileOptions& options) {
  if (options.tops != 2 && options.tops != 8) {
    return Fail(EINVAL, "there is no TRIV2 of {} TOPS; choose 2 or 8", options.tops);
  }
  const Graph graph = TRY(ReadGraph(tflite));
  return Compiler(graph, options).Run();
}

}  // namespace trinity::model
