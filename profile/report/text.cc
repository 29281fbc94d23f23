#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "profile/report/formats.h"
#include "profile/report/text_table.h"

namespace trinity::profile {
namespace {

constexpr size_t kSlowestShown = 5;

std::string Percent(std::optional<double> ratio) {
  return ratio ? fmt::format("{:.1f}%", 100 * *ratio) : "-";
}

std::string Signed(int64_t number) {
  return number == 0 ? "0" : (number < 0 ? "-" : "+") + Grouped(std::abs(number));
}

std::string MachineText(const Profile& profile) {
  if (!profile.machine) return "not recorded";
  const Machine& machine = *profile.machine;
  return fmt::format("{}: {}x{} MACs at {} MHz, {} of SRAM, {} B/cycle each way to DRAM",
                     Printable(FieldText(machine.name)), machine.mac_rows, machine.mac_columns,
                     machine.clock_mhz, FormatBytes(machine.sram_bytes),
                     machine.dram_bytes_per_cycle);
}

std::string CyclesText(const Profile& profile) {
  std::string text = Grouped(profile.total_cycles);
  if (profile.machine && profile.total_cycles > 0) {
    const double microseconds = profile.machine->Microseconds(profile.total_cycles);
    text +=
        fmt::format(" ({:.3f} ms, {:.1f} inferences/s)", microseconds / 1e3, 1e6 / microseconds);
  }
  return text;
}

std::string Summary(const Report& report) {
  const Profile& profile = report.profile();
  const Totals& totals = report.total().totals;
  std::string busy;
  for (const Block block : kBlocks) {
    busy += fmt::format("{}{} {}", busy.empty() ? "" : ", ", BlockName(block),
                        Percent(report.Share(totals.active_cycles[IndexOf(block)])));
  }
  uint64_t memory_bound = 0;
  for (const Row& row : report.rows()) memory_bound += row.MemoryBound() ? row.cycles : 0;

  TextTable table("<<");
  table.Add({"Request", fmt::format("{} on device {}", profile.req_id, profile.device)});
  table.Add({"Machine", MachineText(profile)});
  table.Add({"Cycles", CyclesText(profile)});
  if (profile.machine) {
    table.Add({"MACs", fmt::format("{} ({} of peak)", Grouped(totals.macs),
                                   Percent(report.Utilisation(report.total())))});
  }
  table.Add(
      {"Footprint", fmt::format("{} from DRAM, {} to DRAM", FormatBytes(profile.InputFootprint()),
                                FormatBytes(profile.OutputFootprint()))});
  table.Add({"Busy", busy});
  table.Add({"Bound", fmt::format("{} of the cycles go to memory-bound {}s",
                                  Percent(report.Share(memory_bound)), LevelName(report.level()))});
  return table.Text();
}

std::string Rows(const Report& report) {
  TextTable table("><<>>>>>>>><<");
  table.Add({"#", "Operation", "Output", "Cycles", "Share", "MACs", "Util", "DRAM read",
             "DRAM write", "SRAM r+w", "Tiles", "Bound", "Name"});
  for (size_t i = 0; i < report.rows().size(); ++i) {
    const Row& row = report.rows()[i];
    const Totals& totals = row.totals;
    table.Add({std::to_string(i), Printable(row.operations), ShapeText(row), Grouped(row.cycles),
               Percent(report.Share(row.cycles)), totals.macs > 0 ? Grouped(totals.macs) : "-",
               totals.macs > 0 ? Percent(report.Utilisation(row)) : "-",
               FormatBytes(totals.dram_read), FormatBytes(totals.dram_write),
               FormatBytes(totals.sram_read + totals.sram_write), std::to_string(row.tiles),
               std::string(row.Bound()), LayerText(row.name)});
  }
  return table.Text();
}

std::string Slowest(const Report& report) {
  const std::vector<Row>& rows = report.rows();
  std::vector<size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(-rows[i].cycles, i); });
  order.resize(std::min(order.size(), kSlowestShown));
  TextTable table(">><<<");
  table.Add({"#", "Share", "Slowest", "Why", "Name"});
  for (const size_t i : order) {
    table.Add({std::to_string(i), Percent(report.Share(rows[i].cycles)),
               Printable(rows[i].operations), report.Reason(rows[i]), LayerText(rows[i].name)});
  }
  return table.Text();
}

std::vector<std::string> ChangeCells(const Change& change) {
  const auto& [before, after] = change;
  const auto cycles = [](const Row* row) { return row != nullptr ? Grouped(row->cycles) : "-"; };
  const auto dram = [](const Row* row) {
    return row != nullptr ? FormatBytes(row->totals.dram_read + row->totals.dram_write) : "-";
  };
  std::string relative = before == nullptr ? "new" : after == nullptr ? "gone" : "-";
  std::string bound(change.either().Bound());
  if (before != nullptr && after != nullptr) {
    if (before->cycles > 0) {
      relative = fmt::format("{:+.1f}%", 100 * static_cast<double>(change.Cycles()) /
                                             static_cast<double>(before->cycles));
    }
    if (before->Bound() != bound) bound = fmt::format("{} -> {}", before->Bound(), bound);
  }
  return {Printable(change.either().operations),
          cycles(before),
          cycles(after),
          Signed(change.Cycles()),
          relative,
          dram(before),
          dram(after),
          bound,
          LayerText(change.either().name)};
}

}  // namespace

std::string TextReport(const Report& report) {
  // The summary comes last, where a long table leaves it on the screen.
  return fmt::format("{}\n{}\n{}{}\n", Rows(report), Slowest(report), Summary(report),
                     Caveat(report.profile()));
}

std::string TextComparison(const Report& before, const Report& after) {
  TextTable rows("<>>>>>><<");
  rows.Add(
      {"Operation", "Cycles A", "Cycles B", "Change", "", "DRAM A", "DRAM B", "Bound", "Name"});
  for (const Change& change : Compare(before, after)) rows.Add(ChangeCells(change));
  rows.Add(ChangeCells({&before.total(), &after.total()}));
  TextTable summary("<<<");
  summary.Add({"A", CyclesText(before.profile()), MachineText(before.profile())});
  summary.Add({"B", CyclesText(after.profile()), MachineText(after.profile())});
  return fmt::format("{}\n{}{}\n", rows.Text(), summary.Text(), Caveat(after.profile()));
}

}  // namespace trinity::profile
