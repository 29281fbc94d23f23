// JSON, and the HTML page, which is a script that draws the same JSON.
#include "base/text.h"
#include "page.h"
#include "profile/report/fields.h"
#include "profile/report/formats.h"
#include "profile/report/json_text.h"

namespace trinity::profile {
namespace {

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
  Json& advice = object["advice"] = Json::array();
  for (const Advice& item : report.profile().advice) {
    advice.push_back({{"rows", report.RowsOf(item)},
                      {"message", item.message},
                      {"cycles_saved", item.cycles_saved}});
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

Json ForPage(const Report& report) {
  Json object = WithRows(report);
  object["records"] = TimelineOf(report);
  object["slowest"] = report.Slowest();
  object["common_prefix"] = Printable(report.common_prefix());
  for (size_t i = 0; i < report.rows().size(); ++i) {
    object["rows"][i]["full_name"] = Printable(report.rows()[i].name);
    object["rows"][i]["name"] = report.ShortName(report.rows()[i]);
  }
  for (Json& item : object["advice"]) {
    item["message"] = Printable(item["message"].get<std::string>());
  }
  return object;
}

Json TogetherJson(const Together& together) {
  const auto times = [&](Json& object, int64_t cycles) {
    const std::optional<Machine>& machine = together.machine;
    object["total_cycles"] = cycles;
    object["latency_us"] = machine ? Json(machine->Microseconds(cycles)) : Json();
    object["rate_hz"] = machine ? Json(RateOf(cycles, *machine)) : Json();
  };
  Json object{{"device", together.device}};
  times(object, together.Cycles());
  for (const Together::Member& member : together.members) {
    Json model{{"name", member.name}, {"req_id", member.req_id}};
    times(model, member.cycles);
    object["models"].push_back(model);
  }
  return object;
}

}  // namespace

std::string JsonReport(std::span<const Report> reports, std::span<const Together> together) {
  Json document{{"version", kJsonVersion}, {"profiles", Json::array()}};
  for (const Report& report : reports) document["profiles"].push_back(WithRows(report));
  for (const Together& each : together) document["together"].push_back(TogetherJson(each));
  return JsonText(document);
}

std::string JsonComparison(const Report& before, const Report& after) {
  Json document{{"version", kJsonVersion},
                {"before", SummaryOf(before)},
                {"after", SummaryOf(after)},
                {"rows", Json::array()}};
  for (const Change& change : Compare(before, after)) {
    document["rows"].push_back(ObjectOf(ChangeFields(change)));
  }
  return JsonText(document);
}

std::string HtmlReport(std::span<const Report> reports, std::string_view title,
                       std::span<const Together> together) {
  Json document{{"title", Printable(title)}, {"profiles", Json::array()}};
  for (const Report& report : reports) {
    document["profiles"].push_back(ForPage(report));
  }
  std::string verdicts;
  for (const Together& each : together) verdicts += Verdict(each) + ' ';
  document["together"] = verdicts;
  return FillPage(kReportPage, document);
}

}  // namespace trinity::profile
