// A subcommand of `triv2` describes its arguments as data. Only main.cc includes CLI11, which is
// slow to compile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"
#include "emul/settings.h"

namespace trinity::cli {

struct Argument {
  // In CLI11's notation: "-o,--output" is an option, and "MODEL" is positional.
  std::string names;
  // A bool is a flag. An option that fills a vector takes one value each time it is given.
  std::variant<bool*, uint32_t*, std::optional<uint32_t>*, std::optional<uint64_t>*, std::string*,
               std::vector<std::string>*>
      target;
  std::string help;
  std::string value_name;  // such as "FILE"
  bool required = false;
  std::vector<std::string> choices;
};

class Command {
 public:
  virtual ~Command() = default;

  // The targets are members of the command, and are filled in before Run.
  virtual std::vector<Argument> Arguments() = 0;

  // Whether all that follows the first positional argument belongs to another program.
  virtual bool TakesCommand() const { return false; }

  // Returns the exit status. An error is printed, and the status is then 1.
  virtual Result<int> Run() = 0;
};

inline Argument ConfigArgument(SettingsFlags& flags) {
  return {"--config", &flags.config_file, "Read settings from this file", "FILE"};
}

inline Argument SetArgument(SettingsFlags& flags) {
  return {"--set", &flags.assignments, "Override one setting", "SECTION.KEY=VALUE"};
}

}  // namespace trinity::cli
