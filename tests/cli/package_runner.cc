#include "tests/cli/package_runner.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>

#include "compiler/compiler.h"
#include "tests/emul/sim/loaded_model.h"
#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using model::ElementType;
using model::OperatorKind;
using Floats = std::vector<float>;

// A tensor between two parts. The package's own inputs have no form to agree with.
struct Carried {
  Bytes bytes;
  std::optional<model::Form> form;
  bool is_from_npu = false;
};

template <class T>
std::vector<T> ItemsIn(ByteView bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(items)).begin());
  return items;
}

Bytes BytesOfFloats(const Floats& floats) {
  const ByteView bytes = std::as_bytes(std::span(floats));
  return {bytes.begin(), bytes.end()};
}

// onert copies the bytes whatever the scales are, and lets the earlier part's shape prevail.
void CheckJoint(const Carried& carried, const model::Form& form) {
  REQUIRE(carried.bytes.size() == form.bytes());
  if (!carried.form) return;
  CHECK(carried.form->CodedLike(form));
  CHECK(carried.form->shape == form.shape);
}

model::Form FormOfEdge(const model::TensorInfo& edge) {
  CHECK((edge.type == DATA_TYPE_QASYMM8 || edge.type == DATA_TYPE_QSYMM16));
  CHECK(edge.layout == DATA_LAYOUT_NHWC);
  CHECK(edge.dims[0] == 1);
  return {{edge.dims.begin(), edge.dims.end()},
          edge.type == DATA_TYPE_QASYMM8 ? ElementType::kUint8 : ElementType::kInt16,
          edge.scale,
          edge.zero_point};
}

std::vector<Carried> RunOnNpu(ByteView file, const std::vector<Carried>& inputs) {
  const auto table = Must(model::DecodeLayerTable(Must(model::ParseTvn(file)).extended));
  CHECK(table.beyond_chip.operators.empty());
  const LoadedModel loaded(file);
  REQUIRE(inputs.size() == loaded.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    CheckJoint(inputs[i], FormOfEdge(loaded.inputs[i]));
    loaded.SetInput(i, inputs[i].bytes);
  }
  loaded.Run();
  std::vector<Carried> outputs;
  outputs.reserve(loaded.outputs.size());
  for (size_t i = 0; i < loaded.outputs.size(); ++i) {
    outputs.push_back({loaded.Output(i), FormOfEdge(loaded.outputs[i]), true});
  }
  return outputs;
}

float Activated(float value, model::Activation activation) {
  if (activation == model::Activation::kNone) return value;
  if (activation == model::Activation::kRelu6) return std::clamp(value, 0.0F, 6.0F);
  REQUIRE(activation == model::Activation::kRelu);
  return std::max(value, 0.0F);
}

class CpuInterpreter {
 public:
  explicit CpuInterpreter(ByteView file) {
    const auto graph = model::ReadGraph(file);
    REQUIRE(graph.has_value());
    graph_ = *graph;
    for (const model::Tensor& tensor : graph_.tensors) {
      values_.emplace_back(tensor.data.begin(), tensor.data.end());
    }
  }

  std::optional<std::vector<Carried>> Run(const std::vector<Carried>& inputs, PackageRun& run) {
    REQUIRE(inputs.size() == graph_.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) Take(inputs[i], graph_.inputs[i]);
    for (uint32_t layer = 0; layer < graph_.layers.size(); ++layer) {
      if (!RunLayer(layer)) return std::nullopt;
      for (const int32_t output : graph_.layers[layer].outputs) {
        run.cpu_tensors[std::string(graph_.tensors[output].name)] = values_[output];
      }
    }
    std::vector<Carried> outputs;
    outputs.reserve(graph_.outputs.size());
    for (const int32_t output : graph_.outputs) {
      outputs.push_back({values_[output], Must(graph_.tensors[output].Describe("an output"))});
    }
    return outputs;
  }

 private:
  void Take(const Carried& carried, int32_t input) {
    CheckJoint(carried, Must(graph_.tensors[input].Describe("an input")));
    values_[input] = carried.bytes;
    for (const model::Layer& layer : graph_.layers) {
      if (carried.is_from_npu && std::ranges::count(layer.inputs, input) > 0) {
        const bool is_scalar = graph_.tensors[layer.outputs[0]].shape.empty();
        CHECK(layer.operator_name == (is_scalar ? "SQUEEZE" : "RESHAPE"));
      }
    }
  }

  bool RunLayer(uint32_t layer) {
    const model::Node& node = *std::ranges::find(graph_.nodes, layer, &model::Node::layer);
    const bool is_float = graph_.tensors[node.outputs[0]].type == ElementType::kFloat32;
    if (node.kind == OperatorKind::kUnknown && node.name().starts_with("custom ")) return false;
    if (node.name() == "SCATTER_ND") {
      Scatter(node);
    } else if (is_float && node.kind == OperatorKind::kConv2d) {
      Convolve(node);
    } else if (is_float && node.kind == OperatorKind::kFullyConnected) {
      Multiply(node);
    } else {
      Simulate(layer);
    }
    return true;
  }

  void Simulate(uint32_t layer) {
    model::Graph alone = graph_;
    std::erase_if(alone.nodes, [&](const model::Node& node) { return node.layer != layer; });
    alone.inputs.clear();
    for (const int32_t input : graph_.layers[layer].inputs) {
      if (input < 0 || graph_.tensors[input].is_constant()) continue;
      if (std::ranges::count(alone.inputs, input) == 0) alone.inputs.push_back(input);
    }
    alone.outputs = graph_.layers[layer].outputs;
    const LoadedModel loaded(Must(model::Compile(alone, {})).tvn);
    for (size_t i = 0; i < alone.inputs.size(); ++i) loaded.SetInput(i, values_[alone.inputs[i]]);
    loaded.Run();
    for (size_t i = 0; i < alone.outputs.size(); ++i) values_[alone.outputs[i]] = loaded.Output(i);
  }

  Floats Operand(const model::Node& node, size_t index) const {
    const bool is_given = index < node.inputs.size() && node.inputs[index] >= 0;
    return is_given ? ItemsIn<float>(values_[node.inputs[index]]) : Floats();
  }

  void Convolve(const model::Node& node) {
    const auto& options = std::get<model::ConvolutionOptions>(node.options);
    REQUIRE(options.dilation == model::RowsAndColumns{});
    const model::Dims& in = graph_.tensors[node.inputs[0]].shape;
    const model::Dims& window = graph_.tensors[node.inputs[1]].shape;
    const model::Dims& out = graph_.tensors[node.outputs[0]].shape;
    const int64_t top =
        std::max<int64_t>((out[1] - 1) * options.stride.rows + window[1] - in[1], 0);
    const int64_t left =
        std::max<int64_t>((out[2] - 1) * options.stride.columns + window[2] - in[2], 0);
    const Floats input = Operand(node, 0);
    const Floats weights = Operand(node, 1);
    const Floats bias = Operand(node, 2);
    const int64_t taps = window[1] * window[2] * window[3];
    Floats results(out[1] * out[2] * out[3]);
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      const int64_t channel = i % out[3];
      float sum = 0;
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t y =
            i / out[3] / out[2] * options.stride.rows - top / 2 + tap / in[3] / window[2];
        const int64_t x =
            i / out[3] % out[2] * options.stride.columns - left / 2 + tap / in[3] % window[2];
        if (y < 0 || y >= in[1] || x < 0 || x >= in[2]) continue;
        sum += input[(y * in[2] + x) * in[3] + tap % in[3]] * weights[channel * taps + tap];
      }
      results[i] = Activated(sum + (bias.empty() ? 0 : bias[channel]), options.activation);
    }
    values_[node.outputs[0]] = BytesOfFloats(results);
  }

  void Multiply(const model::Node& node) {
    const Floats input = Operand(node, 0);
    const Floats weights = Operand(node, 1);
    const Floats bias = Operand(node, 2);
    Floats results(graph_.tensors[node.inputs[1]].shape[0]);
    REQUIRE(weights.size() == input.size() * results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      float sum = 0;
      for (size_t k = 0; k < input.size(); ++k) sum += input[k] * weights[i * input.size() + k];
      results[i] = Activated(sum + (bias.empty() ? 0 : bias[i]),
                             std::get<model::FullyConnectedOptions>(node.options).activation);
    }
    values_[node.outputs[0]] = BytesOfFloats(results);
  }

  // For indices that do not repeat, so that no two updates are added up.
  void Scatter(const model::Node& node) {
    const model::Form output = Must(graph_.tensors[node.outputs[0]].Describe("an output"));
    const auto indices = ItemsIn<int32_t>(values_[node.inputs[0]]);
    const size_t depth = graph_.tensors[node.inputs[0]].shape.back();
    const Bytes& updates = values_[node.inputs[1]];
    const size_t slice_bytes = updates.size() / (indices.size() / depth);
    Bytes& results = values_[node.outputs[0]] = Bytes(output.bytes());
    for (size_t i = 0; i < indices.size() / depth; ++i) {
      size_t slice = 0;
      for (size_t axis = 0; axis < depth; ++axis) {
        slice = slice * output.shape[axis] + indices[i * depth + axis];
      }
      std::memcpy(&results.at(slice * slice_bytes), &updates[i * slice_bytes], slice_bytes);
    }
  }

  model::Graph graph_;
  std::vector<Bytes> values_;
};

}  // namespace

PackageRun RunPackage(const std::string& folder, const std::vector<Bytes>& inputs) {
  const auto manifest = nlohmann::json::parse(AsText(FileBytes(folder + "/metadata/MANIFEST")));
  std::map<std::string, Carried> arrived;  // by the input's triple
  std::map<std::string, Carried> given;    // by the output's
  REQUIRE(manifest["pkg-inputs"].size() == inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) arrived[manifest["pkg-inputs"][i]] = {inputs[i]};
  PackageRun run;
  for (size_t part = 0; part < manifest["models"].size(); ++part) {
    CAPTURE(part);
    const auto triple = [&](size_t index) { return fmt::format("{}:0:{}", part, index); };
    std::vector<Carried> taken;
    while (arrived.contains(triple(taken.size()))) taken.push_back(arrived[triple(taken.size())]);
    const Bytes file = FileBytes(folder + "/" + manifest["models"][part].get<std::string>());
    const auto results = manifest["model-types"][part] == "tvn"
                             ? RunOnNpu(file, taken)
                             : CpuInterpreter(file).Run(taken, run);
    if (!results) return run;
    for (size_t i = 0; i < results->size(); ++i) given[triple(i)] = (*results)[i];
    for (const auto& joint : manifest["model-connect"]) {
      // What has been sent on cannot also leave the package.
      const auto sent = given.extract(joint["from"].get<std::string>());
      if (sent.empty()) continue;
      for (const auto& to : joint["to"]) CHECK(arrived.emplace(to, sent.mapped()).second);
    }
  }
  for (const auto& output : manifest["pkg-outputs"]) run.outputs.push_back(given.at(output).bytes);
  CHECK(given.size() == run.outputs.size());
  return run;
}

}  // namespace trinity::test
