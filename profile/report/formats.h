// The forms that a report takes. Each keeps the user's layer names as plain text.
#pragma once

#include <span>

#include "profile/report/report.h"

namespace trinity::profile {

std::string TextReport(const Report& report);
std::string CsvReport(std::span<const Report> reports);
std::string JsonReport(std::span<const Report> reports);

// One page that needs no other file and no network.
std::string HtmlReport(std::span<const Report> reports, std::string_view title);

std::string TextComparison(const Report& before, const Report& after);
std::string CsvComparison(const Report& before, const Report& after);
std::string JsonComparison(const Report& before, const Report& after);

}  // namespace trinity::profile
