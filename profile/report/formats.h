// The forms that a report takes. Each keeps the user's layer names as plain text.
#pragma once

#include <span>

#include "profile/report/report.h"
#include "profile/report/together.h"

namespace trinity::profile {

// No line of the two text forms is longer than `width`, unless that is too small for any table.
std::string TextReport(const Report& report, size_t width);
std::string CsvReport(std::span<const Report> reports);
std::string JsonReport(std::span<const Report> reports, std::span<const Together> together = {});

// One page that needs no other file and no network.
std::string HtmlReport(std::span<const Report> reports, std::string_view title,
                       std::span<const Together> together = {});

std::string TextComparison(const Report& before, const Report& after, size_t width);
std::string CsvComparison(const Report& before, const Report& after);
std::string JsonComparison(const Report& before, const Report& after);

}  // namespace trinity::profile
