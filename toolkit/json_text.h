#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace trinity::toolkit {

// Members keep the order in which they were added.
using Json = nlohmann::ordered_json;

// Names come from users' files, so bytes that are not UTF-8 become U+FFFD rather than an error.
inline std::string JsonText(const Json& value, int indent = 2) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace trinity::toolkit
