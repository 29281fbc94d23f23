#include "daemon/proc_file.h"

#include <fcntl.h>

#include <charconv>

namespace trinity {

// A long list of groups or locks can make the text larger than the first buffer.
Result<std::string_view> ProcFile::ReadFromStart() {
  for (room_.resize(std::max<size_t>(room_.size(), 2048));; room_.resize(2 * room_.size())) {
    const ssize_t count = pread(fd_.get(), room_.data(), room_.size(), 0);
    if (count < 0) return FailErrno("cannot read about the caller in /proc");
    if (std::cmp_less(count, room_.size())) return std::string_view(room_).substr(0, count);
  }
}

Result<std::string_view> ProcFile::Read(pid_t tid, std::string_view name,
                                        std::optional<int> number) {
  if (fd_ && number == number_) {
    if (Result<std::string_view> text = ReadFromStart()) return text;
  }
  std::string path = fmt::format("/proc/{}/{}", tid, name);
  if (number) path += fmt::format("/{}", *number);
  number_ = number;
  fd_ = {};
  fd_ = UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd_) return FailErrno("cannot open {}", path);
  return ReadFromStart();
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
