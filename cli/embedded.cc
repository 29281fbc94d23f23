#include "cli/embedded.h"

#include <cstdlib>
#include <fstream>
#include <memory>

#include "daemon/launcher/launcher.h"

namespace trinity::cli {
namespace {

// Tells the second run that its launcher is the first.
constexpr const char* kEmbeddedMark = "TRIV2_EMBEDDED";

std::vector<std::string> OwnCommandLine() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

}  // namespace

Result<std::string> EnsureEmulator(const SettingsFlags& flags) {
  if (getenv(kEmbeddedMark) != nullptr) return "an embedded device";
  const Settings settings = TRY(LoadSettings(flags));
  const Result<DeviceNode> node = DeviceNode::Open(0);
  if (const auto identity = node.and_then(&DeviceNode::Identify)) {
    const Status agree = launcher::CheckSettingsAgree(settings, *node);
    if (identity->transport == TRINITY_EMUL_LAUNCHER) {
      return agree.map([] { return std::string("the device of `triv2 run`"); });
    }
    if (agree) return "the device of trinity-cuse";
  }

  launcher::Options options{OwnCommandLine()};
  const std::unique_ptr<char, decltype(&free)> program(realpath("/proc/self/exe", nullptr), free);
  if (options.command.empty() || !program) return Fail(ENOENT, "an embedded device needs /proc");
  options.command[0] = program.get();
  setenv(kEmbeddedMark, "1", 1);
  exit(TRY(launcher::Run(settings, options)));
}

}  // namespace trinity::cli
