// The subcommands of `triv2`, each in the file of its name.
#pragma once

#include <array>
#include <memory>

#include "cli/command.h"

namespace trinity::cli {

std::unique_ptr<Command> MakeAccuracy();
std::unique_ptr<Command> MakeCompile();
std::unique_ptr<Command> MakeControl();
std::unique_ptr<Command> MakeFault();
std::unique_ptr<Command> MakeCounters();
std::unique_ptr<Command> MakeDoctor();
std::unique_ptr<Command> MakeInfer();
std::unique_ptr<Command> MakeInspect();
std::unique_ptr<Command> MakeProfile();
std::unique_ptr<Command> MakeRun();
std::unique_ptr<Command> MakeSetup();
std::unique_ptr<Command> MakeSplit();
std::unique_ptr<Command> MakeStatus();

struct Subcommand {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
};

inline constexpr std::array kSubcommands{
    Subcommand{"compile", "Turn a quantized .tflite or .circle model into a .tvn", MakeCompile},
    Subcommand{"split", "Cut a model into an nnpackage of parts for the NPU and the CPU",
               MakeSplit},
    Subcommand{"infer", "Run a model on pictures or tensors, and show the results", MakeInfer},
    Subcommand{"inspect", "List a model's tensors, segments and instructions", MakeInspect},
    Subcommand{"profile", "Show where a model's cycles go, layer by layer", MakeProfile},
    Subcommand{"accuracy", "Find the layers in which a model loses accuracy", MakeAccuracy},
    Subcommand{"run", "Run a command with a private device; needs neither root nor CUSE", MakeRun},
    Subcommand{"setup", "As root, make the stand-in nodes that suit `triv2 run` best", MakeSetup},
    Subcommand{"status", "Show devices, applications, memory and requests", MakeStatus},
    Subcommand{"counters", "List, select and watch the devices' counters", MakeCounters},
    Subcommand{"control", "Stop, suspend, resume or reset a device", MakeControl},
    Subcommand{"fault", "Add, list or clear the rules that inject faults", MakeFault},
    Subcommand{"doctor", "Say which way in works here, and how to mend the other", MakeDoctor},
};

}  // namespace trinity::cli
