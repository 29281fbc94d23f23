#include "toolkit/labels_file.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "base/file.h"
#include "base/file_format.h"
#include "base/text.h"

namespace trinity::toolkit {
namespace {

constexpr uint64_t kMaxLabelsBytes = uint64_t{16} << 20;

// A line that has some text.
struct LabelLine {
  size_t position;  // from 1, as an editor counts
  std::string_view text;
  std::optional<uint64_t> number;  // that it starts with
  std::string_view name;           // that follows the number
};

using LabelLines = std::vector<LabelLine>;

// Spreadsheets write a separator for each empty cell.
std::string_view WithoutEmptyCells(std::string_view text) {
  constexpr std::string_view kSeparators = ",; \t";
  text.remove_prefix(std::min(text.find_first_not_of(kSeparators), text.size()));
  return text.substr(0, text.find_last_not_of(kSeparators) + 1);
}

// "4 star", "4: star", "4,star" and "4. star" start with a number. "4x4" and "4.5 stars" do not.
// The number and the name may each be in quotes.
LabelLine ParseLabelLine(size_t position, std::string_view text) {
  const std::string_view cells = WithoutEmptyCells(text);
  const bool quoted = cells.starts_with('"');
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(cells.begin() + (quoted ? 1 : 0), cells.end(), number);
  std::string_view rest(end, cells.end());
  if (error != std::errc() || quoted != rest.starts_with('"')) return {position, text};
  if (quoted) rest.remove_prefix(1);
  std::string_view name = Trim(rest);
  const bool marked = name.find_first_of(":,;=") == 0 || name.starts_with(". ") ||
                      name.starts_with(") ") || name.starts_with("- ");
  if (!marked && !rest.empty() && name == rest) return {position, text};
  if (marked) name = WithoutEmptyCells(name.substr(1));
  if (name.size() > 1 && name.starts_with('"') && name.ends_with('"')) {
    name = name.substr(1, name.size() - 2);
  }
  return {position, text, number, name};
}

LabelLines SplitLines(std::string_view text) {
  LabelLines lines;
  for (size_t position = 1; !text.empty(); ++position) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = Trim(text.substr(0, end));
    if (!line.empty()) lines.push_back(ParseLabelLine(position, line));
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  }
  return lines;
}

// Names may start with a number themselves, as "20 km/h" and "1 finger" do. Such a list has a line
// for each class, and its numbers are no classes' or else do not contradict the order of the lines.
bool NumbersAreClasses(const LabelLines& lines, size_t count) {
  const auto is_numbered = [](const LabelLine& line) { return !line.name.empty(); };
  const auto is_class = [&](const LabelLine& line) { return line.number && *line.number < count; };
  const auto most = [&](const auto& test) {
    return 2 * std::ranges::count_if(lines, test) >= std::ssize(lines);
  };
  if (lines.empty() || !most(is_numbered)) return false;
  if (lines.size() != count) return true;
  if (std::ranges::none_of(lines, is_class)) return false;
  if (std::ranges::all_of(lines, [](const LabelLine& line) { return line.number.has_value(); })) {
    return lines.front().number == 0 || !std::ranges::is_sorted(lines, {}, &LabelLine::number);
  }
  return most(is_class) && std::ranges::any_of(lines, [&](const LabelLine& line) {
           return line.number && std::cmp_not_equal(*line.number, &line - lines.data());
         });
}

Result<ClassNames> NamesByNumber(const LabelLines& lines, size_t count) {
  ClassNames result{std::vector<std::string>(count)};
  std::vector<size_t> named_on_line(count);
  for (const auto& [position, text, number, name] : lines) {
    if (text.starts_with('#') || WithoutEmptyCells(text).empty()) continue;
    if (!number) {
      return Fail(EINVAL,
                  "line {} has no number, unlike most; remove it, or put its class's number "
                  "before every name",
                  position);
    }
    if (*number >= count) {
      return Fail(EINVAL,
                  "line {} names class {}, but the model has {} classes, numbered from 0; put its "
                  "class's number before every name",
                  position, *number, count);
    }
    if (const size_t earlier = std::exchange(named_on_line[*number], position)) {
      return Fail(EINVAL, "lines {} and {} both name class {}", earlier, position, *number);
    }
    result.names[*number] = name;
  }
  if (std::ranges::find(named_on_line, 0) == named_on_line.end() - 1) {
    result.warning = fmt::format(
        "it names all classes but the last of {}; if the model's class 0 is \"background\", every "
        "number in the file is one too low",
        count);
  }
  return result;
}

Result<ClassNames> NamesInOrder(const LabelLines& lines, size_t count) {
  // An empty line is a class without a name, if the count needs it to be.
  const size_t with_empty = lines.empty() ? 0 : lines.back().position;
  const size_t found = with_empty > count ? lines.size() : with_empty;
  if (found != count) {
    return Fail(EINVAL, "it has {} labels, but the model has {} classes; give one line for each{}",
                found, count, found + 1 == count ? " (class 0 is often \"background\")" : "");
  }
  ClassNames result{std::vector<std::string>(count)};
  for (size_t i = 0; i < lines.size(); ++i) {
    result.names[with_empty == count ? lines[i].position - 1 : i] = lines[i].text;
  }
  return result;
}

}  // namespace

Result<LabelsFile> LabelsFile::Read(const std::string& path) {
  const Bytes bytes = TRY(ReadFile(path, kMaxLabelsBytes));
  if (const auto format = FormatOf(bytes)) {
    return Fail(EINVAL, "{} is {}; give plain text with a label on each line", path, *format);
  }
  std::string_view text = AsText(bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) {
    return Fail(EINVAL, "{} is not UTF-8 text (UTF-16, perhaps); save it as UTF-8", path);
  }
  return LabelsFile(path, std::string(text));
}

Result<ClassNames> LabelsFile::Names(size_t count) const {
  const LabelLines lines = SplitLines(text_);
  auto names =
      NumbersAreClasses(lines, count) ? NamesByNumber(lines, count) : NamesInOrder(lines, count);
  if (!names) return Fail(EINVAL, "{}: {}", path_, names.error().reason);
  return names;
}

}  // namespace trinity::toolkit
