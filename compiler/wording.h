// Lists in messages, which must stay readable however large the model is.
#pragma once

#include <fmt/format.h>

#include <string>

#include "base/text.h"

namespace trinity::model {

// "1, 2, 3", or "1, 2, 3, 4, 5, 6, 7, 8 and 30 more". It is safe to print.
template <class Items>
std::string ShortList(const Items& items) {
  constexpr size_t kMostItems = 8;
  constexpr size_t kMostBytes = 80;
  std::string text;
  for (size_t i = 0; i < std::min(items.size(), kMostItems); ++i) {
    text += (i > 0 ? ", " : "") + Printable(fmt::format("{}", items[i]).substr(0, kMostBytes));
  }
  if (items.size() > kMostItems) text += fmt::format(" and {} more", items.size() - kMostItems);
  return text;
}

// "GATHER (operators 3, 7)".
template <class Indices>
std::string OperatorsText(std::string_view name, const Indices& indices) {
  return fmt::format("{} (operator{} {})", name, indices.size() > 1 ? "s" : "", ShortList(indices));
}

}  // namespace trinity::model
