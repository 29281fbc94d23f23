// Columns and paragraphs for a terminal. All text here must have been through Printable.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace trinity::profile {

// "1,234,567", whatever the locale.
std::string Grouped(uint64_t number);

// At most `width` columns of `text`, with "..." in place of its middle if it is longer.
std::string Shortened(std::string_view text, size_t width);

// Whole lines of at most `width` columns. The first starts with `lead`, and the rest with as many
// spaces.
std::string Wrapped(std::string_view lead, std::string_view text, size_t width);

// Widths may be overestimated outside ASCII, so users' text belongs in the last column.
class TextTable {
 public:
  // A '<' or '>' for each column: the side that it is aligned to.
  explicit TextTable(std::string_view alignment) : alignment_(alignment) {}

  void Add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }

  size_t Width() const;
  // Leaves out columns, in the order given, until the last has a fair part of `width`, and shortens
  // the last to the room that remains. Returns how many it left out.
  size_t FitTo(size_t width, std::initializer_list<size_t> expendable);
  std::string Text() const;

 private:
  static constexpr char kLeftOut = ' ';

  std::vector<size_t> ColumnWidths() const;

  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace trinity::profile
