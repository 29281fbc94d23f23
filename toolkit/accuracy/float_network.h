// A graph in floats, as steps that can be run again from the middle with a tensor quantized.
// Products run on the host's own kernels, and every other node as a small program of the simulator.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "toolkit/accuracy/float_kernels.h"
#include "toolkit/accuracy/network.h"

namespace trinity::toolkit {

struct FloatStep {
  using Run = std::function<Status(std::span<const ByteView>, std::span<const MutableByteView>)>;

  model::OperatorKind kind;
  std::vector<int32_t> inputs;  // those that vary, of which `run` takes one view each
  std::vector<int32_t> outputs;
  Run run;  // threads may call it at once
};

struct FloatProgram {
  // The graph's inputs have their shapes. It may be quantized, and is then dequantized.
  static Result<FloatProgram> Create(const model::Graph& source);

  model::Graph graph;
  std::vector<FloatStep> steps;
  std::vector<std::optional<size_t>> producers;  // for each tensor, its step
  // Where the damage is measured: the outputs, or the scores behind one that picks among them.
  std::vector<int32_t> probes;
};

// What to do differently in one run.
struct Changes {
  std::map<int32_t, Rounding> rounded;             // by tensor
  std::map<size_t, const FloatStep*> substitutes;  // by step
};

// The memory of one run at a time. The program must outlast it.
class FloatNetwork final : public Network {
 public:
  explicit FloatNetwork(const FloatProgram& program);

  const model::Graph& graph() const override { return program_.graph; }
  Status Run(const RealInputs& inputs) override { return Run(inputs, {}, /*keeps_all=*/true); }
  TensorValues ValuesOf(int32_t tensor) const override;

  // After these two, only the outputs and the probes have values.
  Status RunChanged(const RealInputs& inputs, const Changes& changes) {
    return Run(inputs, changes, /*keeps_all=*/false);
  }
  // Computes only what differs from the latest run of `base`, which has the same program.
  Status RunChanged(const FloatNetwork& base, const Changes& changes);

 private:
  Status Run(const RealInputs& inputs, const Changes& changes, bool keeps_all);
  Status RunSteps(const Changes& changes, bool keeps_all);
  void Restart();
  MutableByteView Claim(int32_t tensor);
  void Release(int32_t tensor);
  void Round(int32_t tensor, const Changes& changes);

  const FloatProgram& program_;
  std::vector<size_t> last_uses_;  // for each tensor, a step
  std::vector<ByteView> views_;
  std::map<int32_t, Bytes> claimed_;  // the tensors that this run has computed
  std::multimap<size_t, Bytes> spare_;
};

}  // namespace trinity::toolkit
