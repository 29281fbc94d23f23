// JSON, and the HTML page, which is a script that draws the same JSON.
#include <nlohmann/json.hpp>

#include "profile/report/fields.h"
#include "profile/report/formats.h"
#include "report_page.h"

namespace trinity::profile {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;

Json ObjectOf(const Fields& fields) {
  Json object = Json::object();
  for (const Field& field : fields) {
    Json& member = object[std::string(field.name)];
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (!std::is_same_v<T, std::monostate>) member = value;
        },
        field.value);
  }
  return object;
}

Json SummaryOf(const Report& report) {
  Json summary = ObjectOf(SummaryFields(report));
  const std::optional<Machine>& machine = report.profile().machine;
  summary["machine"] = machine ? ObjectOf(MachineFields(*machine)) : Json();
  for (const Block block : kBlocks) {
    summary["active_cycles"][std::string(BlockName(block))] =
        report.total().totals.active_cycles[IndexOf(block)];
  }
  return summary;
}

Json WithRows(const Report& report) {
  Json object = SummaryOf(report);
  Json& rows = object["rows"] = Json::array();
  for (const Row& row : report.rows()) {
    rows.push_back(ObjectOf(RowFields(report, row, rows.size())));
  }
  return object;
}

// Each record is [block, start, end, row].
Json TimelineOf(const Report& report) {
  Json records = Json::array();
  for (const Record& record : report.profile().records) {
    records.push_back(
        {IndexOf(record.block), record.start, record.end, report.RowOf(record.instruction)});
  }
  return records;
}

std::string Dump(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

std::string JsonReport(std::span<const Report> reports) {
  Json document{{"version", kJsonVersion}, {"profiles", Json::array()}};
  for (const Report& report : reports) document["profiles"].push_back(WithRows(report));
  return Dump(document, 2) + '\n';
}

std::string JsonComparison(const Report& before, const Report& after) {
  Json document{{"version", kJsonVersion},
                {"before", SummaryOf(before)},
                {"after", SummaryOf(after)},
                {"rows", Json::array()}};
  for (const Change& change : Compare(before, after)) {
    document["rows"].push_back(ObjectOf(ChangeFields(change)));
  }
  return Dump(document, 2) + '\n';
}

std::string HtmlReport(std::span<const Report> reports, std::string_view title) {
  Json document{{"title", title}, {"profiles", Json::array()}};
  for (const Report& report : reports) {
    document["profiles"].push_back(WithRows(report));
    document["profiles"].back()["records"] = TimelineOf(report);
  }
  // Only a "<" can end the script element that holds the data.
  std::string data;
  for (const char c : Dump(document, -1)) data += c == '<' ? "\\u003c" : std::string(1, c);
  constexpr std::string_view kMarker = "REPORT_DATA";
  std::string page(kReportPage);
  return page.replace(page.find(kMarker), kMarker.size(), data);
}

}  // namespace trinity::profile
