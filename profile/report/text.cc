#include <algorithm>

#include "base/text.h"
#include "profile/report/formats.h"
#include "profile/report/text_table.h"

namespace trinity::profile {
namespace {

constexpr size_t kNamesForEachAdvice = 4;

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

std::string CyclesText(const Profile& profile, std::string_view unit = "") {
  std::string text = Grouped(profile.total_cycles).append(unit);
  if (profile.machine && profile.total_cycles > 0) {
    const double microseconds = profile.machine->Microseconds(profile.total_cycles);
    text +=
        fmt::format(" ({:.3f} ms, {:.1f} inferences/s)", microseconds / 1e3, 1e6 / microseconds);
  }
  return text;
}

std::string Summary(const Report& report, size_t width) {
  const Profile& profile = report.profile();
  const Totals& totals = report.total().totals;
  std::string text;
  const auto add = [&](std::string_view name, const std::string& value) {
    text += Wrapped(fmt::format("{:<11}", name), value, width);
  };
  add("Machine", MachineText(profile));
  add("Cycles", CyclesText(profile));
  if (profile.machine) {
    add("MACs", fmt::format("{} ({} of peak)", Grouped(totals.macs),
                            Percent(report.Utilisation(report.total()))));
  }
  add("Footprint", fmt::format("{} from DRAM, {} to DRAM", FormatBytes(profile.InputFootprint()),
                               FormatBytes(profile.OutputFootprint())));
  if (const std::optional<MemoryPeaks>& peaks = profile.peaks) {
    add("Peak use", fmt::format("{} of SRAM and {} of DSP memory on chip, {} of DRAM",
                                FormatBytes(peaks->sram_bytes), FormatBytes(peaks->dspm_bytes),
                                FormatBytes(peaks->dram_bytes)));
  }
  // A line for each engine.
  for (size_t first = 0; first < kBlocks.size(); first += kBlocks.size() / 2) {
    std::string busy;
    for (const Block block : std::span(kBlocks).subspan(first, kBlocks.size() / 2)) {
      busy += fmt::format("{}{} {}", busy.empty() ? "" : ", ", BlockName(block),
                          Percent(report.Share(totals.active_cycles[IndexOf(block)])));
    }
    add(first == 0 ? "Busy" : "", busy);
  }
  add("Bound", Percent(report.MemoryBoundShare()) + " of the cycles go to memory-bound layers");
  return text;
}

std::string OperationsText(const Row& row, size_t width) {
  return Shortened(Printable(row.operations), width / 4);
}

TextTable RowTable(const Report& report, size_t width, bool short_names) {
  TextTable table("><<>>>>>>>><<");
  table.Add({"#", "Operation", "Output", "Cycles", "Share", "MACs", "Util", "DRAM read",
             "DRAM write", "SRAM r+w", "Tiles", "Bound", "Name"});
  for (size_t i = 0; i < report.rows().size(); ++i) {
    const Row& row = report.rows()[i];
    const Totals& totals = row.totals;
    table.Add({std::to_string(i), OperationsText(row, width), ShapeText(row), Grouped(row.cycles),
               Percent(report.Share(row.cycles)), totals.macs > 0 ? Grouped(totals.macs) : "-",
               totals.macs > 0 ? Percent(report.Utilisation(row)) : "-",
               FormatBytes(totals.dram_read), FormatBytes(totals.dram_write),
               FormatBytes(totals.sram_read + totals.sram_write), std::to_string(row.tiles),
               std::string(row.Bound()),
               short_names ? report.ShortName(row) : LayerText(row.name)});
  }
  return table;
}

// Says what a table has left out to fit the terminal.
std::string NoteOnFitting(const Report& report, size_t columns_left_out, size_t width) {
  std::string text;
  if (!report.common_prefix().empty()) {
    text += Wrapped("", "Names are shown without " + Printable(report.common_prefix()), width);
  }
  if (columns_left_out > 0) {
    text += Wrapped("", "A wider terminal shows more columns, and --csv shows them all.", width);
  }
  return text;
}

std::string Rows(const Report& report, size_t width) {
  const TextTable whole = RowTable(report, width, /*short_names=*/false);
  if (whole.Width() <= width) return whole.Text();
  enum Column { kOperation = 1, kOutput, kMacs = 5, kUtil, kRead, kWrite, kSram, kTiles, kBound };
  TextTable table = RowTable(report, width, /*short_names=*/true);
  const size_t left_out =
      table.FitTo(width, {kSram, kTiles, kMacs, kWrite, kRead, kOutput, kUtil, kOperation, kBound});
  return table.Text() + NoteOnFitting(report, left_out, width);
}

std::string RowTitle(const Report& report, size_t index) {
  return fmt::format("#{} {}", index, LayerText(report.rows()[index].name));
}

std::string SlowestRows(const Report& report, size_t width) {
  std::string text = fmt::format("\nSlowest {}s\n", LevelName(report.level()));
  for (const size_t index : report.Slowest()) {
    const Row& row = report.rows()[index];
    const std::string share = fmt::format("{:>7}  ", Percent(report.Share(row.cycles)));
    text += Wrapped(share, RowTitle(report, index), width);
    text += Wrapped(std::string(share.size(), ' '),
                    Printable(row.operations) + " " + report.Reason(row), width);
  }
  return text;
}

std::string AdviceText(const Report& report, size_t width) {
  std::string text;
  for (size_t rank = 1; const Advice& item : report.profile().advice) {
    const std::string lead = fmt::format("{:>3}. ", rank++);
    const std::string indent(lead.size(), ' ');
    // A flag at the end gets a line to itself, however long, so that it can be pasted whole.
    const std::string message = Printable(item.message);
    const size_t flag = message.find(" --outputs ");
    text += Wrapped(lead,
                    fmt::format("Save {} cycles ({}). {}", Grouped(item.cycles_saved),
                                Percent(report.Share(item.cycles_saved)), message.substr(0, flag)),
                    width);
    if (flag != std::string::npos) text += fmt::format("{} {}\n", indent, message.substr(flag));
    const std::vector<size_t> rows = report.RowsOf(item);
    const size_t named = std::min(rows.size(), kNamesForEachAdvice);
    for (size_t i = 0; i < named; ++i) text += Wrapped(indent, RowTitle(report, rows[i]), width);
    std::string others;
    for (size_t i = named; i < rows.size(); ++i) others += fmt::format(" #{}", rows[i]);
    if (!others.empty()) text += Wrapped(indent, "and" + others, width);
  }
  return text.empty() ? text : "\nAdvice\n" + text;
}

std::vector<std::string> ChangeCells(const Change& change, std::string name, size_t width) {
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
  return {OperationsText(change.either(), width),
          cycles(before),
          cycles(after),
          Signed(change.Cycles()),
          relative,
          dram(before),
          dram(after),
          bound,
          std::move(name)};
}

TextTable ChangeTable(const Report& before, const Report& after, size_t width, bool short_names) {
  TextTable table("<>>>>>><<");
  table.Add(
      {"Operation", "Cycles A", "Cycles B", "Change", "", "DRAM A", "DRAM B", "Bound", "Name"});
  for (const Change& change : Compare(before, after)) {
    const Row& row = change.either();
    table.Add(ChangeCells(change, short_names ? after.ShortName(row) : LayerText(row.name), width));
  }
  table.Add(ChangeCells({&before.total(), &after.total()}, after.total().name, width));
  return table;
}

std::string Changes(const Report& before, const Report& after, size_t width) {
  const TextTable whole = ChangeTable(before, after, width, /*short_names=*/false);
  if (whole.Width() <= width) return whole.Text();
  enum Column { kOperation, kDramBefore = 5, kDramAfter, kBound };
  TextTable table = ChangeTable(before, after, width, /*short_names=*/true);
  const size_t left_out = table.FitTo(width, {kBound, kDramBefore, kDramAfter, kOperation});
  return table.Text() + NoteOnFitting(after, left_out, width);
}

}  // namespace

std::string TextReport(const Report& report, size_t width) {
  const Profile& profile = report.profile();
  // A pager shows the first line, and a long table leaves the end on the screen.
  const std::string headline = fmt::format("Request {} on device {} takes {}", profile.req_id,
                                           profile.device, CyclesText(profile, " cycles"));
  return fmt::format("{}\n{}{}{}\n{}{}", Wrapped("", headline, width), Rows(report, width),
                     SlowestRows(report, width), AdviceText(report, width), Summary(report, width),
                     Wrapped("", Caveat(profile), width));
}

std::string TextComparison(const Report& before, const Report& after, size_t width) {
  const auto summary = [&](std::string_view lead, const Profile& profile) {
    return Wrapped(lead, CyclesText(profile), width) + Wrapped("   ", MachineText(profile), width);
  };
  return fmt::format("{}\n{}{}{}", Changes(before, after, width), summary("A  ", before.profile()),
                     summary("B  ", after.profile()), Wrapped("", Caveat(after.profile()), width));
}

}  // namespace trinity::profile
