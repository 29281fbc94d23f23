// Columns for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trinity::profile {

// "1,234,567", whatever the locale.
std::string Grouped(uint64_t number);

// Widths are counted in bytes, so users' text belongs in the last column.
class TextTable {
 public:
  // A '<' or '>' for each column: the side that it is aligned to.
  explicit TextTable(std::string_view alignment) : alignment_(alignment) {}

  void Add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  std::string Text() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace trinity::profile
