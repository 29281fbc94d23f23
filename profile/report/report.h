// A profile summed by layer, instruction or operation: what every form of the report shows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace trinity::profile {

enum class Level { kLayer, kInstruction, kOperation };

struct Row {
  std::string name;        // the layer's, or else the operation's; the user's text
  std::string operations;  // such as "PAD_I8+CONV_I8"
  std::array<uint32_t, 4> output_shape{};
  uint32_t tiles = 1;
  // From the end of the computation before it to the end of its own, so that the rows add up to the
  // request although their transfers overlap.
  int64_t cycles = 0;
  Totals totals;

  uint64_t ComputeCycles() const;
  // Loads and stores run side by side, so the busier direction sets the pace.
  uint64_t TransferCycles() const;
  bool MemoryBound() const { return TransferCycles() > ComputeCycles(); }
  std::string_view Bound() const { return MemoryBound() ? "memory" : "compute"; }
};

// Refers to its profile, which must outlive it.
class Report {
 public:
  Report(const Profile& profile, Level level);

  const Profile& profile() const { return *profile_; }
  Level level() const { return level_; }
  const std::vector<Row>& rows() const { return rows_; }
  const Row& total() const { return total_; }
  size_t RowOf(uint32_t instruction) const { return row_of_instruction_[instruction]; }

  // Of the request's cycles, from 0 to 1.
  double Share(uint64_t cycles) const;
  // Of the MACs that the array could have done in the row's cycles. None without a machine.
  std::optional<double> Utilisation(const Row& row) const;
  // One phrase that says where the row's cycles go.
  std::string Reason(const Row& row) const;

  // Of the request's cycles, those in memory-bound layers, whatever the rows stand for.
  double MemoryBoundShare() const;
  // The indices of the few rows that take longest, from the slowest down.
  std::vector<size_t> Slowest() const;
  // The indices of the rows that an item of the profile's advice is about, in order.
  std::vector<size_t> RowsOf(const Advice& item) const;

  // What most rows' names start with, up to a slash. It may be empty.
  const std::string& common_prefix() const { return common_prefix_; }
  // The row's name without that, as LayerText gives it.
  std::string ShortName(const Row& row) const;

 private:
  const Profile* profile_;
  Level level_;
  std::vector<Row> rows_;
  std::vector<size_t> row_of_instruction_;
  Row total_;
  std::string common_prefix_;
};

// "layer", "instruction" or "operation".
std::string_view LevelName(Level level);

// "1x7x7x1280", or nothing if the shape is not known.
std::string ShapeText(const Row& row);

// What every report has to say about where its cycles come from.
std::string_view Caveat(const Profile& profile);

// A row in two profiles. It may be missing from one.
struct Change {
  const Row* before = nullptr;
  const Row* after = nullptr;

  const Row& either() const { return after != nullptr ? *after : *before; }
  int64_t Cycles() const;
};

// Pairs rows by name, and repeated names in order. Rows that are gone come last.
std::vector<Change> Compare(const Report& before, const Report& after);

}  // namespace trinity::profile
