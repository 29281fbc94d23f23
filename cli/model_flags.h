// The flags that choose what is compiled of a .tflite model, for every subcommand that takes one.
#pragma once

#include "cli/command.h"
#include "compiler/compiler.h"

namespace trinity::cli {

struct ModelFlags {
  std::vector<std::string> input_shapes;
  std::string signature;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;

  // Returns a subcommand's own arguments with these after them.
  std::vector<Argument> After(std::vector<Argument> arguments);

  // For what is no .tflite model: fails if any of them was given.
  Status RequireNone() const;

  // The other options keep their defaults.
  Result<model::CompileOptions> ToOptions() const;
};

void PrintWarnings(const std::string& path, std::span<const std::string> warnings);
void PrintWarnings(const std::string& path, std::span<const model::Diagnostic> warnings);

// The toolkit::Spelling of the command line.
std::string AsFlag(const model::Remedy& remedy);

// Whole lines on the layers that the chip has no opcode for, or nothing if there are none.
std::string BeyondChipText(const model::LayerTable::BeyondChip& beyond, model::KeptMacs before);

}  // namespace trinity::cli
