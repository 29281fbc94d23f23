// The programs that Samsung's ONE starts. Each is `triv2` under another name.
#pragma once

#include <array>
#include <memory>

#include "cli/commands.h"

namespace trinity::cli {

std::unique_ptr<Command> MakeCompileDriver();
std::unique_ptr<Command> MakeProfileDriver();
std::unique_ptr<Command> MakeInferDriver();
std::unique_ptr<Command> MakeCodegenDriver();

inline constexpr std::array kOneDrivers{
    Subcommand{"trinity-compile", "Makes a .tvn file that onert loads.", MakeCompileDriver},
    Subcommand{"trinity-profile", "Shows where a model's cycles go.", MakeProfileDriver},
    Subcommand{"trinity-infer", "Runs a .tvn file on raw tensors.", MakeInferDriver},
    Subcommand{"trinity-codegen", "Does the work of libtvn-gen.so.", MakeCodegenDriver},
};

}  // namespace trinity::cli
