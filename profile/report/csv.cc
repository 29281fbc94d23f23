#include "base/text.h"
#include "profile/report/csv_text.h"
#include "profile/report/fields.h"
#include "profile/report/formats.h"

namespace trinity::profile {
namespace {

std::string Cell(std::monostate /*unknown*/) { return ""; }
std::string Cell(std::integral auto number) { return fmt::format("{}", number); }
std::string Cell(double number) { return fmt::format("{:.6f}", number); }

std::string Cell(const std::string& text) { return CsvText(text); }

std::string Heading(const Fields& fields) {
  std::string line;
  for (const Field& field : fields) line += fmt::format("{},", field.name);
  line.back() = '\n';
  return line;
}

std::string Line(const Fields& fields) {
  std::string line;
  for (const Field& field : fields) {
    line += std::visit([](const auto& value) { return Cell(value); }, field.value) + ',';
  }
  line.back() = '\n';
  return line;
}

Fields WithRequest(const Report& report, const Row& row, size_t index) {
  Fields fields = RowFields(report, row, index);
  fields.insert(fields.begin(), {{"device", uint64_t{report.profile().device}},
                                 {"req_id", int64_t{report.profile().req_id}}});
  return fields;
}

}  // namespace

std::string CsvText(std::string_view text) {
  // A spreadsheet would run a cell that starts like a formula, even a quoted one.
  std::string cell = Trim(text).find_first_of("=+-@") == 0 ? "\"'" : "\"";
  for (const char c : Printable(text)) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string CsvReport(std::span<const Report> reports) {
  std::string csv;
  for (const Report& report : reports) {
    if (csv.empty()) csv = Heading(WithRequest(report, report.total(), 0));
    for (size_t i = 0; i < report.rows().size(); ++i) {
      csv += Line(WithRequest(report, report.rows()[i], i));
    }
  }
  return csv;
}

std::string CsvComparison(const Report& before, const Report& after) {
  std::string csv = Heading(ChangeFields({&before.total(), &after.total()}));
  for (const Change& change : Compare(before, after)) csv += Line(ChangeFields(change));
  return csv;
}

}  // namespace trinity::profile
