// A quantized model, with the results that the device gives. It calls the simulator directly.
#pragma once

#include <map>
#include <memory>

#include "compiler/compiler.h"
#include "emul/sim/simulator.h"
#include "toolkit/accuracy/network.h"
#include "toolkit/model_edges.h"

namespace trinity::toolkit {

class ExactNetwork final : public Network {
 public:
  static model::CompileResult<std::unique_ptr<ExactNetwork>> Create(const model::Graph& source,
                                                                    model::CompileOptions options,
                                                                    unsigned threads);
  explicit ExactNetwork(unsigned threads) : simulator_(threads) {}

  // Its constants are folded, and it has only the nodes that its outputs need.
  const model::Graph& graph() const override { return graph_; }
  Status Run(const RealInputs& inputs) override;
  TensorValues ValuesOf(int32_t tensor) const override;

  const std::vector<ModelEdge>& inputs() const { return inputs_; }
  const std::vector<ModelEdge>& outputs() const { return outputs_; }
  const std::vector<model::Diagnostic>& warnings() const { return warnings_; }

 private:
  Status Load(const model::Compiled& compiled);

  sim::Simulator simulator_;
  model::Graph graph_;
  model::Program program_;
  std::vector<Bytes> segments_;
  std::optional<uint32_t> state_segment_;
  std::map<int32_t, MutableByteView> places_;  // of the tensors, in the segments
  std::vector<ModelEdge> inputs_;
  std::vector<ModelEdge> outputs_;
  std::vector<model::Diagnostic> warnings_;
};

// A copy of the graph with the options' input shapes and outputs, and only the nodes that those
// need.
model::CompileResult<model::Graph> ChosenPart(const model::Graph& source,
                                              const model::CompileOptions& options);

// The options with which a graph keeps the input shapes that it has.
model::CompileOptions KeepingShapes(const model::Graph& graph);

// Lets the passes work out the shapes of a graph that has been through them already.
void ForgetPlans(model::Graph& graph);

}  // namespace trinity::toolkit
