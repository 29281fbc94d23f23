#include "profile/report/text_table.h"

#include <algorithm>

namespace trinity::profile {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kFairNameWidth = 28;
constexpr size_t kLeastTextWidth = 8;

// What a byte of UTF-8 adds to the width. Every character of three bytes or more counts as wide, as
// those of East Asia are, so that a line never comes out too long.
size_t WidthOfByte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  if (byte >= 0xe0) return 2;
  return (byte & 0xc0) == 0x80 ? 0 : 1;
}

size_t WidthOfText(std::string_view text) {
  size_t width = 0;
  for (const char c : text) width += WidthOfByte(c);
  return width;
}

// The bytes of as many whole characters from the start as fit.
size_t BytesThatFit(std::string_view text, size_t width) {
  size_t bytes = 0;
  for (; bytes < text.size() && WidthOfByte(text[bytes]) <= width; ++bytes) {
    width -= WidthOfByte(text[bytes]);
  }
  return bytes;
}

}  // namespace

std::string Grouped(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, 1, ',');
  return text;
}

std::string Shortened(std::string_view text, size_t width) {
  constexpr std::string_view kDots = "...";
  width = std::max(width, kLeastTextWidth);
  const size_t whole = WidthOfText(text);
  if (whole <= width) return std::string(text);
  const size_t tail = (width - kDots.size()) / 3;
  // One column more is dropped, in case a wide character straddles the cut.
  return std::string(text.substr(0, BytesThatFit(text, width - kDots.size() - tail)))
      .append(kDots)
      .append(text.substr(BytesThatFit(text, whole - tail + 1)));
}

std::string Wrapped(std::string_view lead, std::string_view text, size_t width) {
  const size_t room = std::max(width, lead.size() + kLeastTextWidth) - lead.size();
  std::string lines(lead);
  for (;;) {
    const size_t fitting = BytesThatFit(text, room);
    if (fitting == text.size()) return lines.append(text) + '\n';
    const size_t space = text.substr(0, fitting + 1).rfind(' ');
    const bool between_words = space != std::string_view::npos;
    lines.append(text.substr(0, between_words ? space : fitting)).append("\n");
    lines.append(lead.size(), ' ');
    text.remove_prefix(between_words ? space + 1 : fitting);
  }
}

std::vector<size_t> TextTable::ColumnWidths() const {
  std::vector<size_t> widths(alignment_.size());
  for (const auto& cells : rows_) {
    for (size_t i = 0; i < cells.size(); ++i) {
      widths[i] = std::max(widths[i], WidthOfText(cells[i]));
    }
  }
  return widths;
}

size_t TextTable::Width() const {
  const std::vector<size_t> widths = ColumnWidths();
  size_t width = 0;
  for (size_t i = 0; i < widths.size(); ++i) {
    width += alignment_[i] == kLeftOut ? 0 : widths[i] + kGap;
  }
  return width - kGap;
}

size_t TextTable::FitTo(size_t width, std::initializer_list<size_t> expendable) {
  const std::vector<size_t> widths = ColumnWidths();
  size_t before_last = Width() - widths.back();
  size_t left_out = 0;
  for (const size_t column : expendable) {
    if (before_last + std::min(widths.back(), kFairNameWidth) <= width) break;
    alignment_[column] = kLeftOut;
    before_last -= widths[column] + kGap;
    ++left_out;
  }
  for (auto& cells : rows_) {
    cells.back() = Shortened(cells.back(), width - std::min(width, before_last));
  }
  return left_out;
}

std::string TextTable::Text() const {
  const std::vector<size_t> widths = ColumnWidths();
  std::string text;
  for (const auto& cells : rows_) {
    for (size_t i = 0; i < cells.size(); ++i) {
      if (alignment_[i] == kLeftOut) continue;
      const bool last = i + 1 == cells.size();
      const size_t padding = widths[i] - WidthOfText(cells[i]);
      if (alignment_[i] == '>') text.append(padding, ' ');
      text += cells[i];
      if (!last) text.append(alignment_[i] == '<' ? padding + kGap : kGap, ' ');
    }
    text += '\n';
  }
  return text;
}

}  // namespace trinity::profile
