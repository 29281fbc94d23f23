#include <map>

#include "compiler/passes/passes.h"

namespace trinity::model {
namespace {

// The low half of each byte comes first.
Bytes Unpacked(ByteView packed) {
  Bytes numbers;
  numbers.reserve(2 * packed.size());
  for (const std::byte pair : packed) {
    for (const std::byte high_half : {pair << 4, pair}) {
      numbers.push_back(static_cast<std::byte>(static_cast<int8_t>(high_half) >> 4));
    }
  }
  return numbers;
}

Status WidenConstants(Graph& graph) {
  // Tensors may share their bytes, so each run of them is unpacked once.
  std::map<std::pair<const std::byte*, size_t>, ByteView> unpacked;
  uint64_t packed_bytes = 0;
  for (Tensor& tensor : graph.tensors) {
    if (tensor.type != ElementType::kInt4 || !tensor.is_constant() || tensor.oddity != nullptr) {
      continue;
    }
    const auto count = static_cast<size_t>(Elements(tensor.shape));
    if (2 * tensor.data.size() < count) {
      return Fail(EINVAL, "tensor {} has {} bytes for {} numbers of int4", tensor.number,
                  tensor.data.size(), count);
    }
    const auto [entry, is_new] = unpacked.try_emplace({tensor.data.data(), tensor.data.size()});
    if (is_new) {
      packed_bytes += tensor.data.size();
      if (graph.file_bytes != 0 && packed_bytes > graph.file_bytes) {
        return Fail(EINVAL, "the model's constants of int4 overlap");
      }
      entry->second = graph.Keep(Unpacked(tensor.data));
    }
    tensor.type = ElementType::kInt8;
    tensor.data = entry->second.first(count);
  }
  return {};
}

}  // namespace

Status WidenInt4(Graph& graph) {
  for (const int32_t output : graph.outputs) {
    if (graph.tensors[output].type == ElementType::kInt4) return Unfit("a model output is int4");
  }
  std::vector<bool> widened;
  widened.reserve(graph.tensors.size());
  for (const Tensor& tensor : graph.tensors) {
    widened.push_back(tensor.type == ElementType::kInt4 && tensor.is_constant());
  }
  TRY(WidenConstants(graph));
  for (const Node& node : graph.nodes) {
    const bool moves = node.kind == OperatorKind::kTranspose || node.kind == OperatorKind::kReshape;
    if (!moves || node.inputs.empty() || node.inputs[0] < 0 || !widened[node.inputs[0]]) continue;
    for (const int32_t output : node.outputs) {
      if (graph.tensors[output].type != ElementType::kInt4 || widened[output]) continue;
      graph.tensors[output].type = ElementType::kInt8;
      widened[output] = true;
    }
  }
  return {};
}

}  // namespace trinity::model
