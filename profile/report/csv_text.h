#pragma once

#include <string>
#include <string_view>

namespace trinity::profile {

// A user's text as one quoted cell, which a spreadsheet takes as text.
std::string CsvText(std::string_view text);

}  // namespace trinity::profile
