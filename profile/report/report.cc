#include "profile/report/report.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/text.h"

namespace trinity::profile {
namespace {

// A longer list of a row's operations ends in "+...".
constexpr size_t kMaxOperationsText = 48;
constexpr size_t kSlowestShown = 5;

void Accumulate(Totals& sum, const Totals& more) {
  for (size_t i = 0; i < kBlocks.size(); ++i) sum.active_cycles[i] += more.active_cycles[i];
  sum.macs += more.macs;
  sum.dram_read += more.dram_read;
  sum.dram_write += more.dram_write;
  sum.sram_read += more.sram_read;
  sum.sram_write += more.sram_write;
}

uint64_t Active(const Totals& totals, Block nna, Block dsp) {
  return totals.active_cycles[IndexOf(nna)] + totals.active_cycles[IndexOf(dsp)];
}

std::vector<Row> InstructionRows(const Profile& profile) {
  std::vector<Row> rows;
  rows.reserve(profile.instructions.size());
  for (const Instruction& each : profile.instructions) {
    rows.push_back({.name = each.layer == kNoLayer ? each.name : profile.layers[each.layer],
                    .operations = each.name,
                    .output_shape = each.output_shape,
                    .tiles = each.tiles});
  }
  std::vector<std::pair<int64_t, size_t>> ends(rows.size());
  for (const Record& record : profile.records) {
    Row& row = rows[record.instruction];
    row.totals.Add(record);
    // In mRPsim's files a transfer is an instruction of its own, with no computation to go by.
    if (Computes(record.block) || row.ComputeCycles() == 0) {
      ends[record.instruction].first = std::max(ends[record.instruction].first, record.end);
    }
  }
  for (size_t i = 0; i < ends.size(); ++i) ends[i].second = i;
  std::ranges::sort(ends);
  if (!ends.empty()) ends.back().first = profile.total_cycles;
  int64_t previous = 0;
  for (const auto& [end, index] : ends) rows[index].cycles = end - std::exchange(previous, end);
  return rows;
}

void Merge(Row& row, const Row& more) {
  const bool listed =
      ("+" + row.operations + "+").find("+" + more.operations + "+") != std::string::npos;
  if (!listed && !row.operations.ends_with("...")) {
    row.operations += "+" + (row.operations.size() < kMaxOperationsText ? more.operations : "...");
  }
  row.output_shape = more.output_shape;
  row.tiles = std::max(row.tiles, more.tiles);
  row.cycles += more.cycles;
  Accumulate(row.totals, more.totals);
}

// Instructions with equal keys share a row.
std::string RowKey(const Instruction& instruction, size_t index, Level level) {
  if (level == Level::kOperation) return instruction.name;
  const bool by_layer = level == Level::kLayer && instruction.layer != kNoLayer;
  return by_layer ? fmt::format("layer {}", instruction.layer) : std::to_string(index);
}

// A model's last layers are often named after its outputs, so three quarters of the rows suffice.
std::string CommonPrefix(const std::vector<Row>& rows) {
  std::vector<std::string_view> rests;
  rests.reserve(rows.size());
  for (const Row& row : rows) {
    rests.push_back(std::string_view(row.name).substr(0, row.name.find(';')));
  }
  for (std::string prefix;;) {
    std::map<std::string_view, size_t> counts;
    for (const std::string_view rest : rests) {
      const size_t slash = rest.find('/');
      if (slash != std::string_view::npos && slash + 1 < rest.size()) {
        ++counts[rest.substr(0, slash + 1)];
      }
    }
    const auto commonest =
        std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    if (commonest == counts.end() || commonest->second < 2 ||
        commonest->second * 4 < rows.size() * 3) {
      return prefix;
    }
    const std::string_view part = commonest->first;
    std::erase_if(rests, [&](std::string_view rest) { return !rest.starts_with(part); });
    for (std::string_view& rest : rests) rest.remove_prefix(part.size());
    prefix += part;
  }
}

double Ratio(uint64_t part, double whole) {
  return whole > 0 ? static_cast<double>(part) / whole : 0;
}

}  // namespace

uint64_t Row::ComputeCycles() const { return Active(totals, Block::kNna, Block::kDsp); }

uint64_t Row::TransferCycles() const {
  return std::max(Active(totals, Block::kNnaDmaIn, Block::kDspDmaIn),
                  Active(totals, Block::kNnaDmaOut, Block::kDspDmaOut));
}

Report::Report(const Profile& profile, Level level)
    : profile_(&profile),
      level_(level),
      total_{.name = "total", .cycles = profile.total_cycles, .totals = profile.Sum()} {
  std::map<std::string, size_t> row_of_key;
  for (Row& row : InstructionRows(profile)) {
    if (level == Level::kOperation) {
      row.name = row.operations;
      row.output_shape = {};
    }
    const size_t index = row_of_instruction_.size();
    const auto [entry, is_new] =
        row_of_key.try_emplace(RowKey(profile.instructions[index], index, level), rows_.size());
    row_of_instruction_.push_back(entry->second);
    if (is_new) {
      rows_.push_back(std::move(row));
    } else {
      Merge(rows_[entry->second], row);
    }
  }
  common_prefix_ = CommonPrefix(rows_);
}

double Report::MemoryBoundShare() const {
  std::optional<Report> by_layer;
  if (level_ != Level::kLayer) by_layer.emplace(*profile_, Level::kLayer);
  uint64_t cycles = 0;
  for (const Row& row : by_layer ? by_layer->rows_ : rows_) {
    cycles += row.MemoryBound() ? row.cycles : 0;
  }
  return Share(cycles);
}

std::vector<size_t> Report::Slowest() const {
  std::vector<size_t> order(rows_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(-rows_[i].cycles, i); });
  order.resize(std::min(order.size(), kSlowestShown));
  return order;
}

std::vector<size_t> Report::RowsOf(const Advice& item) const {
  std::set<size_t> rows;
  for (const uint32_t instruction : item.instructions) rows.insert(RowOf(instruction));
  return {rows.begin(), rows.end()};
}

std::string Report::ShortName(const Row& row) const {
  const bool has_prefix = row.name.starts_with(common_prefix_) && row.name != common_prefix_;
  return LayerText(std::string_view(row.name).substr(has_prefix ? common_prefix_.size() : 0));
}

double Report::Share(uint64_t cycles) const {
  return Ratio(cycles, static_cast<double>(total_.cycles));
}

std::optional<double> Report::Utilisation(const Row& row) const {
  if (!profile_->machine) return std::nullopt;
  return Ratio(row.totals.macs, static_cast<double>(row.cycles) *
                                    static_cast<double>(profile_->machine->PeakMacsPerCycle()));
}

std::string Report::Reason(const Row& row) const {
  const Totals& totals = row.totals;
  std::string reason;
  if (row.MemoryBound()) {
    reason = totals.dram_read >= totals.dram_write
                 ? fmt::format("reads {} from DRAM", FormatBytes(totals.dram_read))
                 : fmt::format("writes {} to DRAM", FormatBytes(totals.dram_write));
    if (row.tiles > 1) reason += fmt::format(", in {} tiles", row.tiles);
  } else if (row.ComputeCycles() == 0 && profile_->machine) {
    reason = "needs no copy: its parts are placed where they are wanted";
  } else if (totals.macs == 0 || !profile_->machine) {
    const bool on_dsp = totals.active_cycles[IndexOf(Block::kDsp)] * 2 > row.ComputeCycles();
    reason = on_dsp ? "computes on the DSP" : "computes on the accelerator";
  } else {
    const double fill =
        *Utilisation({.cycles = static_cast<int64_t>(row.ComputeCycles()), .totals = totals});
    reason = fmt::format("fills {:.1f}% of the MAC array", 100 * fill);
    if (row.operations.starts_with("DCONV")) reason += ": depthwise uses one row of it";
  }
  return reason;
}

std::string_view LevelName(Level level) {
  constexpr std::array kNames{"layer", "instruction", "operation"};
  return kNames[static_cast<size_t>(level)];
}

std::string ShapeText(const Row& row) {
  const auto [n, h, w, c] = row.output_shape;
  return n == 0 ? "" : fmt::format("{}x{}x{}x{}", n, h, w, c);
}

std::string_view Caveat(const Profile& profile) {
  return profile.machine ? "Cycles are estimates from a timing model, not checked against silicon."
                         : "Cycles are the back end's estimates, not checked against silicon.";
}

int64_t Change::Cycles() const {
  return (after != nullptr ? after->cycles : 0) - (before != nullptr ? before->cycles : 0);
}

std::vector<Change> Compare(const Report& before, const Report& after) {
  std::set<std::pair<std::string_view, const Row*>> unpaired;
  for (const Row& row : before.rows()) unpaired.emplace(row.name, &row);
  std::vector<Change> changes;
  for (const Row& row : after.rows()) {
    changes.push_back({.after = &row});
    const auto match = unpaired.lower_bound({row.name, before.rows().data()});
    if (match == unpaired.end() || match->first != row.name) continue;
    changes.back().before = match->second;
    unpaired.erase(match);
  }
  for (const Row& row : before.rows()) {
    if (unpaired.contains({row.name, &row})) changes.push_back({.before = &row});
  }
  return changes;
}

}  // namespace trinity::profile
