// A model as tensors and the nodes that compute them. A reader or a caller makes it, the passes
// change it, and lowering turns it into instructions. One that was read points into its file.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/operator_kind.h"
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

  std::function<Bytes()> contents;  // makes the one output, if that is known without `emit`
  std::optional<Tensor> variable;   // what input 0, a variable, is from here on
  std::optional<Border> adds_border;
  bool takes_border = false;  // whether the definition heeds Node::border
};

// What a node with quantized operands computes.
enum class Arithmetic : uint8_t {
  kStored,  // what TensorFlow Lite's integer kernel does, which may ignore a scale
  // The operator's function of the real numbers that its operands stand for, to within a step of
  // the output. A node that only moves or picks numbers still takes them as they are stored.
  kReal,
};

struct Node {
  OperatorKind kind = OperatorKind::kUnknown;
  Options options;
  std::vector<int32_t> inputs;  // indices of tensors; -1 for an omitted one
  std::vector<int32_t> outputs;
  std::vector<int32_t> intermediates;  // tensors that only hold quantization
  // The operator of the source model that it stands for, which a reader may turn into several
  // nodes. There is none if a pass added the node.
  std::optional<uint32_t> layer;
  bool runs_once = false;  // it is from the subgraph that gives variables their first values
  Arithmetic arithmetic = Arithmetic::kStored;

  // The passes fill these in.
  Border border;  // that counts as lying around input 0
  Plan plan;

  // The operator's, such as CONV_2D, also if it is unknown. It is safe to print.
  std::string name() const;
};

// An operator as the source model has it.
struct Layer {
  std::string operator_name;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
};

// A graph may be copied. The copy shares the constants.
struct Graph {
  // The source model's come first, in its order.
  std::vector<Tensor> tensors;
  size_t source_tensors = 0;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<int32_t> watched;  // tensors that must be computed, though no output needs them
  std::vector<Node> nodes;       // in execution order
  std::vector<Layer> layers;     // in the source model's order

  std::vector<std::string_view> signatures;  // all that the file has
  std::string_view signature;                // the one that was asked for, if any
  std::vector<std::pair<std::string_view, int32_t>> named_by_signature;  // outputs of this one
  std::vector<std::pair<std::string_view, ByteView>> metadata;  // the file's named attachments
  std::vector<std::string> warnings;                            // about the file; safe to print
  // How the tools that make such a file quantize a model, for one that is refused for lack of that.
  std::string_view quantizing_advice =
      "Convert it with full-integer quantization: give TFLiteConverter a representative_dataset, "
      "and set target_spec.supported_ops to [TFLITE_BUILTINS_INT8].";
  uint64_t file_bytes = 0;
  std::vector<std::shared_ptr<const Bytes>> kept;  // what tensors point to, apart from the file

  // Numbers a tensor of the source model, and returns its index. These are added before any other.
  int32_t AddSourceTensor(Tensor tensor);
  // Adds a tensor that the source model lacks, and returns its index.
  int32_t Add(Tensor tensor);
  // Appends a node as the source model's next operator.
  void AddLayer(Node node);
  // Holds bytes for a tensor to point to, as long as the graph or a copy of it lives.
  ByteView Keep(Bytes bytes);

  // For each tensor the node that computes it, or null. It holds while `nodes` does not grow.
  std::vector<const Node*> Producers() const;
};

// Fails with EINVAL if an index is out of range, or a constant has not the size of its shape.
Status CheckGraph(const Graph& graph);

}  // namespace trinity::model
