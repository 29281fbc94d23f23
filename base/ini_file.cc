#include "base/ini_file.h"

#include <iniparser.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <memory>
#include <sstream>

#include "base/file.h"
#include "base/text.h"

namespace trinity {
namespace {

constexpr uint64_t kMaxIniBytes = 64 << 10;

// iniparser's error callback takes no context.
thread_local std::string first_complaint;

int KeepComplaint(const char* format, ...) {
  std::array<char, 512> text{};
  va_list args;
  va_start(args, format);
  vsnprintf(text.data(), text.size(), format, args);
  va_end(args);
  if (first_complaint.empty()) first_complaint = text.data();
  return 0;
}

// iniparser would end such a value at the comment character without a word.
bool CutsValueShort(std::string_view line) {
  const size_t equals = line.find('=');
  const size_t comment = line.find_first_of("#;");
  if (comment == std::string_view::npos || equals > comment) return false;
  return line.find_first_of("\"'") > comment && line[comment - 1] != ' ' &&
         line[comment - 1] != '\t';
}

Status RefuseWhatWouldBeMisread(const std::string& path, std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    return Fail(EINVAL, "{} is not UTF-8 text (UTF-16, perhaps); save it as UTF-8", path);
  }
  std::istringstream lines{std::string(text)};
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    if (Trim(line).find('\r') != std::string_view::npos) {
      return Fail(EINVAL, "{} ends its lines with CR alone; save it with LF or CRLF", path);
    }
    if (CutsValueShort(line)) {
      return Fail(EINVAL, "{} line {}: a value with # or ; in it needs quotes", path, number);
    }
  }
  return {};
}

// Its messages read "iniparser: syntax error in PATH (LINE):\n-> TEXT\n", with our memfd as PATH.
std::string RewordComplaint(std::string complaint, const std::string& memfd_path) {
  const std::string place = " in " + memfd_path + " (";
  if (const size_t at = complaint.find(place); at != std::string::npos) {
    complaint.replace(at, place.size(), " (line ");
  }
  std::ranges::replace(complaint, '\n', ' ');
  return std::string(Trim(complaint.substr(complaint.find(' ') + 1)));
}

}  // namespace

Result<std::vector<IniEntry>> ReadIniFile(const std::string& path) {
  const Bytes bytes = TRY(ReadFile(path, kMaxIniBytes));
  std::string_view text = AsText(bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  TRY(RefuseWhatWouldBeMisread(path, text));

  // iniparser loads only by path, and would reject the byte-order mark.
  const UniqueFd copy = TRY(CreateMemfd("settings"));
  TRY(WriteAll(copy.get(), TextBytes(text)));
  const std::string copy_path = DescriptorPath(copy.get());
  first_complaint.clear();
  iniparser_set_error_callback(KeepComplaint);
  const std::unique_ptr<dictionary, decltype(&iniparser_freedict)> ini(
      iniparser_load(copy_path.c_str()), iniparser_freedict);
  if (!ini) return Fail(EINVAL, "{}: {}", path, RewordComplaint(first_complaint, copy_path));

  std::vector<IniEntry> entries;
  for (size_t i = 0; i < static_cast<size_t>(ini->size); ++i) {
    if (ini->key[i] == nullptr || ini->val[i] == nullptr) continue;  // a free slot, or a section
    std::string key = ini->key[i];
    std::ranges::replace(key, ':', '.');
    entries.push_back({key.substr(key.starts_with('.') ? 1 : 0), ini->val[i]});
  }
  return entries;
}

}  // namespace trinity
