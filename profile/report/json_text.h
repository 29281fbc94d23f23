// JSON as the reports write it, by itself or inside a page.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace trinity::profile {

using Json = nlohmann::ordered_json;

// A whole file. Bytes that are not UTF-8 are replaced.
std::string JsonText(const Json& document);

// `page` with `data` in place of its marker REPORT_DATA, for its script to draw.
std::string FillPage(std::string_view page, const Json& data);

}  // namespace trinity::profile
