// A model as tensors and the nodes that compute them. The reader makes it, the passes change it,
// and lowering turns it into instructions. It points into the file.
#pragma once

#include <functional>
#include <optional>

#include "compiler/options.h"
#include "compiler/tensor.h"

namespace trinity::model {

class Emitter;

// Zeros around a picture.
struct Border {
  int64_t top = 0;
  int64_t bottom = 0;
  int64_t left = 0;
  int64_t right = 0;
};

// What an operator's definition makes of one node.
struct Plan {
  // What the passes may do with the node.
  enum class Kind : uint8_t {
    kGeneral,    // fold it, if its inputs are constant
    kPointwise,  // also tabulate it: each result depends on the elements at its own place alone
    kReshape,    // also look through it: the output is input 0 in another shape
    kAtRunTime,  // nothing: it has state, or its work can far exceed the size of its tensors
  };

  std::vector<Dims> shapes;  // of the outputs
  // Defines the outputs. It is not called if all of them are empty. A node that needs no work has
  // none.
  std::function<Status(Emitter&)> emit;
  Kind kind = Kind::kGeneral;

  std::optional<Bytes> contents;   // of the one output, if they are known without `emit`
  std::optional<Tensor> variable;  // what input 0, a variable, is from here on
  std::optional<Border> adds_border;
  bool takes_border = false;  // whether the definition heeds Node::border
};

struct Node {
  std::string name;               // the operator's, such as CONV_2D; safe to print
  std::optional<uint32_t> layer;  // none if a pass added the node
  std::vector<int32_t> inputs;    // -1 for an omitted one
  std::vector<int32_t> outputs;
  std::vector<int32_t> intermediates;  // tensors that only hold quantization
  Options options;
  ByteView custom_options;
  bool runs_once = false;  // it is from the subgraph that gives variables their first values
  Border border;           // that counts as lying around input 0
  Plan plan;
};

// An operator as the source model has it.
struct Layer {
  std::string operator_name;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
};

struct Graph {
  // The source model's come first, in its order.
  std::vector<Tensor> tensors;
  size_t source_tensors = 0;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<int32_t> watched;  // tensors that must be computed, though no output needs them
  std::vector<Node> nodes;       // in execution order

  std::vector<Layer> layers;
  std::vector<std::string_view> signatures;                              // all that the file has
  std::vector<std::pair<std::string_view, int32_t>> named_by_signature;  // outputs of this one

  std::vector<Bytes> folded;  // holds the constants that the passes have computed
  uint64_t file_bytes = 0;

  int32_t Add(Tensor tensor) {
    tensors.push_back(std::move(tensor));
    return static_cast<int32_t>(tensors.size() - 1);
  }

  // For each tensor the node that computes it, or null. It holds while `nodes` does not grow.
  std::vector<const Node*> Producers() const {
    std::vector<const Node*> producers(tensors.size());
    for (const Node& node : nodes) {
      for (const int32_t output : node.outputs) producers[output] = &node;
    }
    return producers;
  }
};

}  // namespace trinity::model
