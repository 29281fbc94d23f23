#include <CLI/CLI.hpp>
#include <map>
#include <optional>

#include "base/program.h"
#include "base/release.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/one_drivers.h"

namespace trinity::cli {
namespace {

constexpr int kUsageStatus = 2;

// CLI11 would read "[a,b]" as a list of two. A NUL, which no real argument has, hides the bracket.
std::vector<std::string> ShieldedAndReversed(int argc, char** argv) {
  std::vector<std::string> words;
  for (int i = argc - 1; i > 0; --i) {
    std::string& word = words.emplace_back(argv[i]);
    if (word.starts_with('[') && word.ends_with(']')) word += '\0';
  }
  return words;
}

std::string Unshield(const std::string& word) { return word.substr(0, word.find('\0')); }

// CLI11 would read 010 as octal, and -1 as the highest number.
std::string ToDecimal(const std::string& word) {
  if (const std::optional<uint64_t> number = ParseUnsigned(word)) return std::to_string(*number);
  throw CLI::ValidationError(fmt::format("\"{}\" is not a whole number", Printable(word)));
}

std::string ComplainOfSeparator(const std::string& value) {
  return value == "--" ? "its value is missing" : "";
}

void Declare(CLI::App& app, const Argument& argument) {
  CLI::Option* option = std::visit(
      [&]<class T>(T* target) {
        if constexpr (std::is_same_v<T, bool>) {
          return app.add_flag(argument.names, *target, argument.help);
        } else if constexpr (std::is_assignable_v<T&, uint32_t> &&
                             !std::is_same_v<T, std::string>) {
          return app.add_option(argument.names, *target, argument.help)->transform(ToDecimal);
        } else {
          return app.add_option(argument.names, *target, argument.help);
        }
      },
      argument.target);
  option->required(argument.required)->type_name(argument.value_name)->transform(Unshield);
  // A repeatable option would otherwise swallow the positional arguments after it.
  if (option->nonpositional()) option->allow_extra_args(false)->check(ComplainOfSeparator);
  if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices));
}

// CLI11 would only say that one is required.
bool CheckSubcommand(std::string_view word) {
  std::string names;
  for (const Subcommand& subcommand : kSubcommands) {
    if (word == subcommand.name) return true;
    names += fmt::format(" {}", subcommand.name);
  }
  Say(fmt::format("there is no subcommand \"{}\"; there are{}", word, names));
  return false;
}

// A failed write may lie in the buffer until now, or be remembered only as the stream's state.
int Finish(const Result<int>& status) {
  if (!status) return Complain(status.error());
  if (fflush(stdout) == 0 && ferror(stdout) == 0) return *status;
  return Complain(FailErrno("cannot write to standard output").value());
}

// Returns an exit status if the program is not to go on.
std::optional<int> Parse(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(ShieldedAndReversed(argc, argv));
  } catch (const CLI::ParseError& error) {
    return Finish(app.exit(error) == 0 ? 0 : kUsageStatus);
  }
  return std::nullopt;
}

int RunDriver(const Subcommand& driver, int argc, char** argv) {
  StartProgram(driver.name);
  CLI::App app(driver.summary, driver.name);
  app.set_version_flag("--version", fmt::format("{} {}", driver.name, ReleaseText()));
  const std::unique_ptr<Command> command = driver.make();
  for (const Argument& argument : command->Arguments()) Declare(app, argument);
  if (const std::optional<int> status = Parse(app, argc, argv)) return *status;
  return Finish(command->Run());
}

int Main(int argc, char** argv) {
  for (const Subcommand& driver : kOneDrivers) {
    if (std::string_view(program_invocation_short_name) == driver.name) {
      return RunDriver(driver, argc, argv);
    }
  }
  if (argc > 1 && argv[1][0] != '-' && !CheckSubcommand(argv[1])) return kUsageStatus;
  CLI::App app("Runs, inspects and profiles programs on an emulated TRIV2.", "triv2");
  app.set_version_flag("--version", "triv2 " + ReleaseText());
  app.require_subcommand(1);
  std::map<const CLI::App*, std::unique_ptr<Command>> commands;
  for (const Subcommand& subcommand : kSubcommands) {
    CLI::App* parser = app.add_subcommand(subcommand.name, subcommand.summary);
    commands[parser] = subcommand.make();
    parser->positionals_at_end(commands[parser]->TakesCommand());
    for (const Argument& argument : commands[parser]->Arguments()) Declare(*parser, argument);
  }
  if (const std::optional<int> status = Parse(app, argc, argv)) return *status;

  const CLI::App* chosen = app.get_subcommands().front();
  StartProgram("triv2 " + chosen->get_name());
  return Finish(commands[chosen]->Run());
}

}  // namespace
}  // namespace trinity::cli

TRINITY_PROGRAM("triv2")

int main(int argc, char** argv) { return trinity::cli::Main(argc, argv); }
