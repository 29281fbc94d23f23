#include "cli/output_files.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace trinity::cli {
namespace {

namespace fs = std::filesystem;

// Also if neither exists yet.
bool NameOneFile(const std::string& first, const std::string& second) {
  std::error_code ignored;
  const auto resolve = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  return !second.empty() &&
         (fs::equivalent(first, second, ignored) || resolve(first) == resolve(second));
}

bool HoldsSomethingElse(const OutputFile& output) {
  std::string head(4096, '\0');
  head.resize(std::ifstream(output.path).read(head.data(), std::ssize(head)).gcount());
  if (!output.signature.empty() && head.starts_with(output.signature)) return false;
  const auto is_binary = [](unsigned char byte) { return byte < '\t'; };
  return head.starts_with("#!") || std::ranges::any_of(head, is_binary);
}

}  // namespace

Status CheckOutputFiles(std::span<const OutputFile> outputs, std::vector<std::string> inputs) {
  std::vector<std::string> taken = std::move(inputs);
  for (const OutputFile& output : outputs) {
    std::error_code ignored;
    const fs::file_status status = fs::status(output.path, ignored);
    if (output.path.empty() || (fs::exists(status) && !fs::is_regular_file(status))) continue;
    const auto is_output = [&](const std::string& path) { return NameOneFile(output.path, path); };
    if (std::ranges::any_of(taken, is_output)) {
      return Fail(EINVAL, "that would overwrite {}, which this command uses too", output.path);
    }
    if (HoldsSomethingElse(output)) {
      return Fail(EINVAL,
                  "that would overwrite {}, which is another kind of file; name the file to write "
                  "after the option",
                  output.path);
    }
    taken.push_back(output.path);
  }
  return {};
}

}  // namespace trinity::cli
