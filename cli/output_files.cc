#include "cli/output_files.h"

#include <unistd.h>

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
  std::ifstream file(output.path);
  // One that may be written but not read could hold anything.
  if (!file) return errno == EACCES && access(output.path.c_str(), F_OK) == 0;
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  const auto [start, mark] = output.kind;
  const bool is_of_kind =
      !start.empty() && head.starts_with(start) && head.find(mark) != std::string::npos;
  return !head.empty() && !is_of_kind;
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
                  "after the option, or remove this one",
                  output.path);
    }
    taken.push_back(output.path);
  }
  return {};
}

}  // namespace trinity::cli
