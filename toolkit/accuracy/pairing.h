// Finds the tensors of a reference that stand for those of the model.
#pragma once

#include <map>

#include "toolkit/accuracy/float_network.h"

namespace trinity::toolkit {

struct Twins {
  std::vector<size_t> inputs;            // for each of the reference's inputs, the model's
  std::vector<int32_t> outputs;          // for each of the model's outputs, the reference's tensor
  std::map<int32_t, int32_t> of_tensor;  // the reference's, for those of the model that have one
};

// Both graphs have their shapes. Fails with EINVAL if their inputs or outputs do not correspond.
Result<Twins> PairByName(const model::Graph& model, const model::Graph& reference);

// For a baseline that was made from the model itself.
Twins PairWithItself(const model::Graph& model);

// Whether one step can take the other's place.
bool AreAlike(const FloatProgram& one, size_t step, const FloatProgram& other, size_t other_step);

}  // namespace trinity::toolkit
