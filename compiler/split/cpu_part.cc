#include "compiler/split/cpu_part.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "compiler/split/joint.h"

namespace trinity::model {
namespace {

class CpuPartMaker {
 public:
  explicit CpuPartMaker(Graph& graph) : graph_(graph) {}

  // The RESHAPE gives the tensor its own axes again, which onert does not.
  void AddInput(const Crossing& input) {
    if (!input.as_for_npu) {
      part_.inputs.push_back(input.tensor);
      return;
    }
    const int32_t arrived = IsSigned(input.tensor) ? AddUnsignedTwin(input.tensor) : input.tensor;
    part_.inputs.push_back(AddJointTensor(arrived));
    Reshape(part_.inputs.back(), arrived);
    if (arrived != input.tensor) Quantize(arrived, input.tensor);
  }

  void AddStep(const Step& step) {
    const Layer& layer = graph_.layers[step.layer];
    Node node{.inputs = layer.inputs, .outputs = layer.outputs, .layer = step.layer};
    const bool converts = step.reads.size() == 1 && step.writes.size() == 1;
    // onert cannot quantize floats to int8. By way of uint8 the results are the same.
    if (converts && step.kind == OperatorKind::kQuantize && IsSigned(step.writes[0]) &&
        graph_.tensors[step.reads[0]].type == ElementType::kFloat32) {
      const int32_t twin = AddUnsignedTwin(step.writes[0]);
      Quantize(step.reads[0], twin);
      Quantize(twin, step.writes[0]);
      return;
    }
    if (converts && step.kind == OperatorKind::kDequantize && twins_.contains(step.reads[0])) {
      node.inputs = {twins_[step.reads[0]]};
    }
    part_.nodes.push_back(std::move(node));
  }

  void AddOutput(const Crossing& output) {
    if (!output.as_for_npu) {
      part_.outputs.push_back(output.tensor);
      return;
    }
    int32_t leaving = output.tensor;
    if (IsSigned(leaving)) {
      if (!twins_.contains(leaving)) Quantize(leaving, AddUnsignedTwin(leaving));
      leaving = twins_[leaving];
    }
    if (!CrossesAsItIs(graph_.tensors[leaving])) {
      const int32_t joint = AddJointTensor(leaving);
      Reshape(std::exchange(leaving, joint), joint);
    }
    part_.outputs.push_back(leaving);
  }

  // Leaves out the conversions to int8 whose results nothing reads.
  CpuPart Finish() && {
    std::set<int32_t> read(part_.outputs.begin(), part_.outputs.end());
    for (const Node& node : part_.nodes) read.insert(node.inputs.begin(), node.inputs.end());
    std::erase_if(part_.nodes,
                  [&](const Node& node) { return !node.layer && !read.contains(node.outputs[0]); });
    return std::move(part_);
  }

 private:
  bool IsSigned(int32_t index) const {
    return graph_.tensors[index].type == ElementType::kInt8 && CanCrossToNpu(graph_.tensors[index]);
  }

  template <class T>
  ByteView Keep(const T& items) {
    const ByteView bytes = std::as_bytes(std::span(items));
    return graph_.Keep({bytes.begin(), bytes.end()});
  }

  Tensor Renamed(int32_t index, std::string_view suffix) {
    Tensor tensor = graph_.tensors[index];
    tensor.name = AsText(Keep(fmt::format("{}/{}", tensor.name, suffix)));
    return tensor;
  }

  // It holds the same real numbers, with the same scale.
  int32_t AddUnsignedTwin(int32_t index) {
    Tensor twin = Renamed(index, "uint8");
    twin.type = ElementType::kUint8;
    twin.zero_points = Keep(std::vector<int64_t>{twin.zero_point(0) - INT8_MIN});
    return twins_[index] = graph_.Add(std::move(twin));
  }

  int32_t AddJointTensor(int32_t index) {
    Tensor joint = Renamed(index, "npu");
    joint.shape = JointShape(joint.shape);
    return graph_.Add(std::move(joint));
  }

  void Quantize(int32_t from, int32_t to) {
    part_.nodes.push_back({.kind = OperatorKind::kQuantize, .inputs = {from}, .outputs = {to}});
  }

  void Reshape(int32_t from, int32_t to) {
    const Dims shape = graph_.tensors[to].shape;
    // onert's RESHAPE needs a list of sizes, and a file cannot hold an empty one as a constant.
    if (shape.empty()) {
      part_.nodes.push_back({.kind = OperatorKind::kSqueeze, .inputs = {from}, .outputs = {to}});
      return;
    }
    const int32_t sizes =
        graph_.Add({.name = Renamed(to, "shape").name,
                    .source = Tensor::Source::kConstant,
                    .type = ElementType::kInt32,
                    .shape = {std::ssize(shape)},
                    .data = Keep(std::vector<int32_t>(shape.begin(), shape.end()))});
    part_.nodes.push_back(
        {.kind = OperatorKind::kReshape, .inputs = {from, sizes}, .outputs = {to}});
  }

  Graph& graph_;
  CpuPart part_;
  std::map<int32_t, int32_t> twins_;  // for tensors of int8
};

}  // namespace

CpuPart MakeCpuPart(Outline& outline, std::span<const size_t> steps,
                    std::span<const Crossing> inputs, std::span<const Crossing> outputs) {
  CpuPartMaker maker(outline.graph);
  for (const Crossing& input : inputs) maker.AddInput(input);
  for (const size_t step : steps) maker.AddStep(outline.steps[step]);
  for (const Crossing& output : outputs) maker.AddOutput(output);
  return std::move(maker).Finish();
}

}  // namespace trinity::model
