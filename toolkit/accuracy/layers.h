// The tensors of a quantized model that the report speaks of.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "toolkit/accuracy/float_kernels.h"
#include "toolkit/accuracy/network.h"

namespace trinity::toolkit {

struct JudgedLayer {
  int32_t tensor;
  std::string name;
  std::string operator_name;
  std::optional<uint32_t> op_index;  // none for an input of the model
  model::Form form;
  RealRange limits{-HUGE_VAL, HUGE_VAL};  // which its function cannot pass
  bool has_fixed_range = false;           // as SOFTMAX has, whatever the calibration saw
  bool is_entry = false;                  // the first quantized form of an input
  bool holds_scores = false;              // of classes, among which one is meant to stand out
  // The tensors whose rounding is this layer's fault: its own, and those of later layers such as a
  // pool that must keep its scale. Those later layers have none.
  std::vector<int32_t> rounds;
};

// The inputs, and then what each operator writes. `graph` has been through the compiler's passes.
std::vector<JudgedLayer> LayersOf(const model::Graph& graph);

// Whether the node only moves, picks or averages the numbers of `input`, and keeps their range.
bool KeepsRange(const model::Graph& graph, const model::Node& node, int32_t input);

Rounding RoundingOf(const model::Form& form);
// The same range in 16 bits, which are centred on zero.
model::Form WideFormOf(const model::Form& form);

}  // namespace trinity::toolkit
