#include "cli/labels_file.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"

namespace trinity::cli {
namespace {

constexpr uint64_t kMaxLabelsBytes = uint64_t{16} << 20;

std::vector<std::string_view> SplitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(Trim(text.substr(0, end)));
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  }
  return lines;
}

}  // namespace

Result<LabelsFile> LabelsFile::Read(const std::string& path) {
  const Bytes bytes = TRY(ReadFile(path, kMaxLabelsBytes));
  std::string_view text = AsText(bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) {
    return Fail(EINVAL, "{} is not UTF-8 text (UTF-16, perhaps); save it as UTF-8", path);
  }
  return LabelsFile(path, std::string(text));
}

Result<std::vector<std::string>> LabelsFile::Names(size_t count) const {
  std::vector<std::string_view> lines = SplitLines(text_);
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  // An empty line is a class without a name, if the count needs it to be.
  if (lines.size() > count) std::erase(lines, "");
  if (lines.size() != count) {
    return Fail(EINVAL, "{} has {} labels, but the model has {} classes; give one line for each{}",
                path_, lines.size(), count,
                lines.size() + 1 == count ? " (class 0 is often \"background\")" : "");
  }
  return std::vector<std::string>(lines.begin(), lines.end());
}

}  // namespace trinity::cli
