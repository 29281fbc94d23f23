#include "profile/report/json_text.h"

namespace trinity::profile {
namespace {

std::string Dump(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

std::string JsonText(const Json& document) { return Dump(document, 2) + '\n'; }

std::string FillPage(std::string_view page, const Json& data) {
  // Only a "<" can end the script element that holds the data.
  std::string text;
  for (const char c : Dump(data, -1)) text += c == '<' ? "\\u003c" : std::string(1, c);
  constexpr std::string_view kMarker = "REPORT_DATA";
  return std::string(page).replace(page.find(kMarker), kMarker.size(), text);
}

}  // namespace trinity::profile
