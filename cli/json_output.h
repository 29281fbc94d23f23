// What every `--json` flag prints.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace trinity::cli {

// The "version" of an output. Members may be added under it, but never changed.
inline constexpr int kJsonVersion = 1;

// Members keep the order in which they were added.
using Json = nlohmann::ordered_json;

// Names come from users' files, so bytes that are not UTF-8 become U+FFFD rather than an error.
inline std::string JsonText(const Json& value, int indent = 2) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

inline void PrintJson(const Json& value) { fmt::print("{}", JsonText(value)); }

}  // namespace trinity::cli
