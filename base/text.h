#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace trinity {

// Users' text as valid UTF-8 that cannot forge a log line, steer a terminal or reorder what
// follows. Control characters and stray bytes are written as \xNN, and controls of direction as
// \uNNNN.
std::string Printable(std::string_view text);

// A layer's name for a terminal. TensorFlow's converter joins the names of all the nodes that it
// fused, and the first is enough.
inline std::string LayerText(std::string_view name) {
  return Printable(name.substr(0, name.find(';')));
}

std::string_view Trim(std::string_view text);
std::string Lowercase(std::string_view text);

// A whole decimal or 0x number, and nothing else.
std::optional<uint64_t> ParseUnsigned(std::string_view text);

// "512 B", "3.4 MiB".
std::string FormatBytes(uint64_t bytes);

// The text of a fixed-size field, which need not end in a NUL.
template <size_t N>
std::string_view FieldText(const char (&field)[N]) {
  return {field, strnlen(field, N)};
}

// Fills a fixed-size field with as much of `text` as fits before a NUL.
template <size_t N>
void SetField(char (&field)[N], std::string_view text) {
  std::fill(field + text.copy(field, N - 1), field + N, '\0');
}

}  // namespace trinity
