#include "profile/report/fields.h"

#include "base/text.h"

namespace trinity::profile {
namespace {

template <class T>
Field IfKnown(std::string_view name, const std::optional<T>& value) {
  return value ? Field{name, *value} : Field{name};
}

void AddTraffic(Fields& fields, const Totals& totals) {
  fields.insert(fields.end(), {{"dram_read_bytes", totals.dram_read},
                               {"dram_write_bytes", totals.dram_write},
                               {"sram_read_bytes", totals.sram_read},
                               {"sram_write_bytes", totals.sram_write}});
}

}  // namespace

Fields SummaryFields(const Report& report) {
  const Profile& profile = report.profile();
  Fields fields{
      {"device", uint64_t{profile.device}},
      {"req_id", int64_t{profile.req_id}},
      {"total_cycles", profile.total_cycles},
      profile.machine ? Field{"latency_us", profile.machine->Microseconds(profile.total_cycles)}
                      : Field{"latency_us"},
      {"macs", report.total().totals.macs},
      IfKnown("utilisation", report.Utilisation(report.total())),
      {"input_footprint", profile.InputFootprint()},
      {"output_footprint", profile.OutputFootprint()},
  };
  AddTraffic(fields, report.total().totals);
  fields.insert(fields.end(), {{"num_records", uint64_t{profile.records.size()}},
                               {"level", std::string(LevelName(report.level()))},
                               {"note", std::string(Caveat(profile))},
                               {"memory_bound_share", report.MemoryBoundShare()}});
  const auto add_peak = [&](std::string_view name, uint64_t MemoryPeaks::* peak) {
    fields.push_back(profile.peaks ? Field{name, *profile.peaks.*peak} : Field{name});
  };
  add_peak("peak_sram_bytes", &MemoryPeaks::sram_bytes);
  add_peak("peak_dspm_bytes", &MemoryPeaks::dspm_bytes);
  add_peak("peak_dram_bytes", &MemoryPeaks::dram_bytes);
  return fields;
}

Fields MachineFields(const Machine& machine) {
  Fields fields{{"name", std::string(FieldText(machine.name))}};
  for (const MachineFigure& figure : kMachineFigures) {
    fields.push_back({figure.key, uint64_t{machine.*figure.member}});
  }
  return fields;
}

Fields RowFields(const Report& report, const Row& row, size_t index) {
  Fields fields{{"index", uint64_t{index}},     {"name", row.name},
                {"operations", row.operations}, {"output_shape", ShapeText(row)},
                {"cycles", row.cycles},         {"share", report.Share(row.cycles)},
                {"macs", row.totals.macs},      IfKnown("utilisation", report.Utilisation(row))};
  AddTraffic(fields, row.totals);
  fields.insert(fields.end(), {{"compute_cycles", row.ComputeCycles()},
                               {"transfer_cycles", row.TransferCycles()},
                               {"tiles", uint64_t{row.tiles}},
                               {"bound", std::string(row.Bound())},
                               {"reason", report.Reason(row)}});
  return fields;
}

Fields ChangeFields(const Change& change) {
  Fields fields{{"name", change.either().name}, {"operations", change.either().operations}};
  const auto add = [&](std::string_view before, std::string_view after, auto figure) {
    fields.push_back(change.before ? Field{before, figure(*change.before)} : Field{before});
    fields.push_back(change.after ? Field{after, figure(*change.after)} : Field{after});
  };
  add("cycles_before", "cycles_after", [](const Row& row) { return row.cycles; });
  fields.push_back({"cycles_change", change.Cycles()});
  add("macs_before", "macs_after", [](const Row& row) { return row.totals.macs; });
  add("dram_bytes_before", "dram_bytes_after",
      [](const Row& row) { return row.totals.dram_read + row.totals.dram_write; });
  add("bound_before", "bound_after", [](const Row& row) { return std::string(row.Bound()); });
  return fields;
}

}  // namespace trinity::profile
