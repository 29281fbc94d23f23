// A model as `triv2 split` sees it: the source's operators, each with what decides where it can
// run.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/compiler.h"

namespace trinity::model {

// An operator of the source model that has work to do in a run.
struct Step {
  uint32_t layer = 0;
  OperatorKind kind = OperatorKind::kUnknown;  // also if the reader made several nodes of it
  std::vector<int32_t> reads;                  // its inputs, without constants and variables
  std::vector<int32_t> writes;
  uint64_t macs = 0;
  uint64_t work = 0;       // the MACs, or else the elements that it goes through
  std::string cpu_reason;  // empty if the NPU can run it; safe to print
  // It shares a variable with other steps, or gives a shape that is not known before the run, or
  // follows such a step. No joint can carry those, so all these steps go into the last part.
  bool stays_to_the_end = false;
  // Its result has a scale of its own, which kernels for the CPU take to be the input's.
  bool needs_npu = false;
};

struct Outline {
  // The nodes and constants are those of Survey::planned. Only the results of steps that stay to
  // the end have free axes, and they are otherwise as the file has them.
  Graph graph;
  std::vector<Step> steps;  // in execution order
  std::vector<Diagnostic> warnings;
};

// Of `options`, only those count that choose the model's inputs and outputs and their shapes.
CompileResult<Outline> OutlineOf(Graph source, const CompileOptions& options);

}  // namespace trinity::model
