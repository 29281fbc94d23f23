#include "profile/report/text_table.h"

#include <algorithm>

namespace trinity::profile {

std::string Grouped(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, 1, ',');
  return text;
}

std::string TextTable::Text() const {
  std::vector<size_t> widths(alignment_.size());
  for (const auto& cells : rows_) {
    for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const auto& cells : rows_) {
    for (size_t i = 0; i < cells.size(); ++i) {
      const bool last = i + 1 == cells.size();
      const size_t padding = widths[i] - cells[i].size();
      if (alignment_[i] == '>') text.append(padding, ' ');
      text += cells[i];
      if (!last) text.append(alignment_[i] == '<' ? padding + 2 : 2, ' ');
    }
    text += '\n';
  }
  return text;
}

}  // namespace trinity::profile
