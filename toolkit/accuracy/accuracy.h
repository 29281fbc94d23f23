// Finds the layers in which a quantized model loses accuracy. docs/accuracy.md describes the
// method.
#pragma once

#include <functional>

#include "compiler/compiler.h"
#include "emul/settings.h"
#include "profile/machine.h"
#include "toolkit/accuracy/report.h"

namespace trinity::toolkit {

// An error from it ends the work, and is returned.
using Progress = std::function<Status(std::string_view stage, size_t done, size_t total)>;

struct AccuracyOptions {
  // Takes the machine of device 0, and the number of threads.
  Status Apply(const Settings& settings);

  std::string model_name;
  std::string reference_name;
  model::CompileOptions compile;    // for the reference too
  std::vector<std::string> inputs;  // a folder or a stack for each input of the model
  PixelRange pixel_range;
  std::string labels;  // a file that names the classes, if any
  profile::Machine machine;
  unsigned threads = 1;
  Progress progress = [](std::string_view, size_t, size_t) { return Status(); };
};

// Without a `reference`, the baseline is the model dequantized. Errors name the file at fault.
model::CompileResult<AccuracyReport> JudgeAccuracy(const model::Graph& model,
                                                   const model::Graph* reference,
                                                   const AccuracyOptions& options);

// The same from source models' files. Without a reference, its name among the options is empty.
model::CompileResult<AccuracyReport> JudgeAccuracy(ByteView model, ByteView reference,
                                                   const AccuracyOptions& options);

}  // namespace trinity::toolkit
