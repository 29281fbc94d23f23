// A model that runs on the host, and shows every tensor that it computes.
#pragma once

#include <span>
#include <vector>

#include "compiler/graph.h"

namespace trinity::toolkit {

// The real values of each of a model's inputs.
using RealInputs = std::vector<std::vector<double>>;

struct TensorValues {
  // Floats are given as they are, and other types by way of `scratch`.
  std::span<const float> Reals(std::vector<float>& scratch) const;

  model::Form form;
  ByteView bytes;
};

class Network {
 public:
  virtual ~Network() = default;

  // Each tensor has its shape.
  virtual const model::Graph& graph() const = 0;
  // Starts from a fresh state.
  virtual Status Run(const RealInputs& inputs) = 0;
  // An input, an output or a layer's tensor. It holds until the next run.
  virtual TensorValues ValuesOf(int32_t tensor) const = 0;
};

// For a tensor whose type an instruction can take.
model::Form FormOf(const model::Tensor& tensor);

// The real values of a quantized tensor's lowest and highest numbers.
struct RealRange {
  double low = 0;
  double high = 0;
};
RealRange RangeOfForm(const model::Form& form);

// Whether its integers stand for other numbers than themselves, as those of int32 may too.
inline bool HasSteps(const model::Form& form) {
  return form.is_quantized() ||
         (form.type == model::ElementType::kInt32 && form.has_scale && form.scale > 0);
}

// Whether it holds floats, or stands for them.
inline bool IsReal(const model::Form& form) { return form.is_float() || HasSteps(form); }

// These convert as the host library does.
void StoreReals(std::span<const double> reals, const model::Form& form, MutableByteView stored);
std::vector<double> RealsOf(ByteView stored, const model::Form& form);

}  // namespace trinity::toolkit
