// Cuts a model into parts for the NPU and for the CPU, which onert runs in turn as one nnpackage.
//
// The stages are: list the operators and what binds each (outline.h), group them (placement.h),
// connect the groups (package.cc), and make a file of each (joint.h, or cpu_part.h and writer.h).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/compiler.h"

namespace trinity::model {

// An input or an output of one part.
struct Port {
  size_t part = 0;
  size_t index = 0;

  bool operator==(const Port&) const = default;
};

// How the parts of a package are connected.
struct Wiring {
  struct Joint {
    Port from;
    std::vector<Port> to;
  };

  std::vector<Port> inputs;  // the source model's, in its order
  std::vector<Port> outputs;
  std::vector<Joint> joints;
};

struct Part {
  // Operators of one kind that run on the CPU for one reason. Both texts are safe to print.
  struct Reason {
    std::string operator_name;
    std::string text;
    std::vector<uint32_t> layers;
  };

  bool on_npu = false;
  Bytes file;            // a .tvn file, or one in the source's format
  size_t operators = 0;  // of the source model
  uint64_t macs = 0;
  uint64_t bytes_in = 0;  // 0 for a tensor whose size is not known before the run
  uint64_t bytes_out = 0;
  std::vector<Reason> reasons;
};

struct Package {
  std::vector<Part> parts;  // in the order in which they run
  Wiring wiring;
  std::vector<Diagnostic> warnings;
};

// Of `options`, the name counts, and those that choose the graph, its edges and their shapes. Fails
// as ReadGraph and Translate do.
CompileResult<Package> SplitModel(ByteView file, const CompileOptions& options);

}  // namespace trinity::model
