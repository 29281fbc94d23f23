#include "daemon/proc_file.h"

#include <fcntl.h>

#include <charconv>

namespace trinity {
namespace {

// A long list of groups or locks can take it past the first guess.
Result<std::string> ReadFromStart(const UniqueFd& file, const std::string& path) {
  for (std::string text(2048, '\0');; text.resize(2 * text.size())) {
    const ssize_t count = pread(file.get(), text.data(), text.size(), 0);
    if (count < 0) return FailErrno("cannot read {}", path);
    if (std::cmp_equal(count, text.size())) continue;
    text.resize(count);
    return text;
  }
}

}  // namespace

Result<std::string> ProcFile::Read(const std::string& path) {
  if (fd_ && path == path_) {
    if (Result<std::string> text = ReadFromStart(fd_, path)) return text;
  }
  path_ = path;
  fd_ = {};
  fd_ = UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd_) return FailErrno("cannot open {}", path);
  return ReadFromStart(fd_, path);
}

std::string_view ProcField(std::string_view text, std::string_view key) {
  for (size_t start = 0; start < text.size();) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    if (line.starts_with(key) && line.substr(key.size()).starts_with(":\t")) {
      return line.substr(key.size() + 2);
    }
    start += line.size() + 1;
  }
  return {};
}

uint64_t ProcNumber(std::string_view text, std::string_view key, int base) {
  std::string_view field = ProcField(text, key);
  field.remove_prefix(field.rfind('\t') + 1);
  uint64_t number = 0;
  std::from_chars(field.begin(), field.end(), number, base);
  return number;
}

}  // namespace trinity
