// A model, its baseline and its inputs, ready to run.
#pragma once

#include <memory>

#include "toolkit/accuracy/accuracy.h"
#include "toolkit/accuracy/data_set.h"
#include "toolkit/accuracy/exact_network.h"
#include "toolkit/accuracy/layers.h"
#include "toolkit/accuracy/pairing.h"
#include "toolkit/accuracy/statistics.h"

namespace trinity::toolkit {

// Its members point to one another, so it stays where it is.
struct Study {
  explicit Study(const AccuracyOptions& its_options) : options(its_options) {}
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;

  // Also fills in what the report says of them.
  model::CompileResult<void> Open(const model::Graph& source, const model::Graph* reference,
                                  AccuracyReport& report);

  size_t size() const { return data.front().size(); }
  // `pixels` gets the range of the first picture, if it has none yet.
  Result<RealInputs> Read(size_t index, std::optional<PixelScale>* pixels = nullptr) const;
  std::optional<size_t> TrueClass(size_t index) const;
  // The inputs in the baseline's order.
  RealInputs ForBaseline(const RealInputs& inputs) const;
  // The step of a float reference that can change places with the one that writes `tensor`.
  std::optional<size_t> TwinStep(int32_t tensor) const;

  const AccuracyOptions& options;
  std::vector<DataSet> data;  // one for each input of the model
  std::vector<size_t> classes_of_folders;
  std::unique_ptr<ExactNetwork> exact;
  std::vector<JudgedLayer> layers;
  FloatProgram own_program;  // the model, dequantized
  std::unique_ptr<FloatNetwork> own;
  FloatProgram reference_program;  // empty unless the reference is a float model
  std::unique_ptr<FloatNetwork> float_reference;
  std::unique_ptr<ExactNetwork> quantized_reference;
  Network* baseline = nullptr;  // one of the last three networks
  Twins twins;
  std::vector<size_t> sample;  // the inputs for the slow analyses
};

}  // namespace trinity::toolkit
