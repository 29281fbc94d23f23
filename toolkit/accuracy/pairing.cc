#include "toolkit/accuracy/pairing.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/text.h"

namespace trinity::toolkit {
namespace {

using model::Graph;

bool Converts(const model::Node& node) {
  return node.kind == model::OperatorKind::kQuantize ||
         node.kind == model::OperatorKind::kDequantize;
}

// For each of `ours`, its place among `theirs`: by name if all have one there, and else by
// position.
Result<std::vector<size_t>> PairEdges(const Graph& our_graph, const std::vector<int32_t>& ours,
                                      const Graph& their_graph, const std::vector<int32_t>& theirs,
                                      std::string_view side) {
  if (ours.size() != theirs.size()) {
    return Fail(EINVAL, "the model and the reference have different numbers of {}s", side);
  }
  std::vector<size_t> places;
  for (const int32_t edge : ours) {
    const auto is_namesake = [&](int32_t other) {
      return their_graph.tensors[other].name == our_graph.tensors[edge].name;
    };
    if (std::ranges::count_if(theirs, is_namesake) != 1) break;
    places.push_back(std::ranges::find_if(theirs, is_namesake) - theirs.begin());
  }
  if (places.size() != ours.size()) {
    places.resize(ours.size());
    std::iota(places.begin(), places.end(), 0);
  }
  for (size_t i = 0; i < ours.size(); ++i) {
    const model::Dims& one = our_graph.tensors[ours[i]].shape;
    const model::Dims& other = their_graph.tensors[theirs[places[i]]].shape;
    if (one != other) {
      return Fail(EINVAL, "the model and the reference differ in the shape of an {}: {} and {}",
                  side, model::ShapeText(one), model::ShapeText(other));
    }
  }
  return places;
}

// The reference's layers, by their names.
class NameIndex {
 public:
  explicit NameIndex(const Graph& graph) : graph_(graph) {
    for (const model::Node& node : graph.nodes) {
      if (!node.layer) continue;
      const model::Layer& layer = graph.layers[*node.layer];
      for (const int32_t tensor : node.outputs) {
        const std::string_view name = graph.tensors[tensor].name;
        if (name.empty() || std::ranges::count(layer.outputs, tensor) == 0) continue;
        by_name_.emplace(name, Entry{tensor, layer.operator_name});
        by_first_part_.emplace(FirstPart(name), Entry{tensor, layer.operator_name});
      }
    }
  }

  // The converter joins the names of the nodes that it fuses, and adds a digit to a name that is
  // taken. Both can come out differently in two conversions of one network.
  std::optional<int32_t> Find(const model::Tensor& tensor, std::string_view operator_name) const {
    const std::string_view name = tensor.name;
    if (const auto exact = Only(by_name_, name, tensor.shape, "")) return exact;
    if (const auto part = Only(by_first_part_, FirstPart(name), tensor.shape, operator_name)) {
      return part;
    }
    if (name.empty() || name.back() < '0' || name.back() > '9') return std::nullopt;
    return Only(by_name_, name.substr(0, name.size() - 1), tensor.shape, operator_name);
  }

 private:
  struct Entry {
    int32_t tensor;
    std::string_view operator_name;
  };
  using Entries = std::multimap<std::string_view, Entry>;

  static std::string_view FirstPart(std::string_view name) {
    return name.substr(0, name.find(';'));
  }

  std::optional<int32_t> Only(const Entries& entries, std::string_view name,
                              const model::Dims& shape, std::string_view operator_name) const {
    std::optional<int32_t> found;
    for (auto [entry, end] = entries.equal_range(name); entry != end; ++entry) {
      const auto [tensor, its_operator] = entry->second;
      if (graph_.tensors[tensor].shape != shape) continue;
      if (!operator_name.empty() && its_operator != operator_name) continue;
      if (found) return std::nullopt;
      found = tensor;
    }
    return found;
  }

  const Graph& graph_;
  Entries by_name_;
  Entries by_first_part_;
};

}  // namespace

Result<Twins> PairByName(const Graph& model, const Graph& reference) {
  Twins twins;
  twins.inputs = TRY(PairEdges(reference, reference.inputs, model, model.inputs, "input"));
  for (size_t i = 0; i < twins.inputs.size(); ++i) {
    twins.of_tensor[model.inputs[twins.inputs[i]]] = reference.inputs[i];
  }
  const std::vector<size_t> places =
      TRY(PairEdges(model, model.outputs, reference, reference.outputs, "output"));
  const std::vector<const model::Node*> producers = model.Producers();
  for (size_t i = 0; i < places.size(); ++i) {
    const int32_t twin = twins.outputs.emplace_back(reference.outputs[places[i]]);
    int32_t tensor = model.outputs[i];
    twins.of_tensor.emplace(tensor, twin);
    while (producers[tensor] != nullptr && Converts(*producers[tensor])) {
      tensor = producers[tensor]->inputs[0];
      twins.of_tensor.emplace(tensor, twin);
    }
  }
  const NameIndex names(reference);
  for (const model::Node& node : model.nodes) {
    for (const int32_t tensor : node.outputs) {
      if (!node.layer) continue;
      auto twin = names.Find(model.tensors[tensor], model.layers[*node.layer].operator_name);
      if (!twin && Converts(node) && twins.of_tensor.contains(node.inputs[0])) {
        twin = twins.of_tensor[node.inputs[0]];
      }
      if (twin) twins.of_tensor.emplace(tensor, *twin);
    }
  }
  return twins;
}

Twins PairWithItself(const Graph& model) {
  Twins twins{std::vector<size_t>(model.inputs.size()), model.outputs};
  std::iota(twins.inputs.begin(), twins.inputs.end(), 0);
  for (int32_t i = 0; i < std::ssize(model.tensors); ++i) twins.of_tensor.emplace(i, i);
  return twins;
}

bool AreAlike(const FloatProgram& one, size_t step, const FloatProgram& other, size_t other_step) {
  const auto same_form = [&](int32_t ours, int32_t theirs) {
    const model::Tensor& a = one.graph.tensors[ours];
    const model::Tensor& b = other.graph.tensors[theirs];
    return a.type == b.type && a.shape == b.shape;
  };
  const FloatStep& a = one.steps[step];
  const FloatStep& b = other.steps[other_step];
  return a.kind == b.kind && std::ranges::equal(a.inputs, b.inputs, same_form) &&
         std::ranges::equal(a.outputs, b.outputs, same_form);
}

}  // namespace trinity::toolkit
