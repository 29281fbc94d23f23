// The named figures of a report, which CSV, JSON and the HTML page all take from here.
// A name, once released, keeps its meaning; new ones go at the end.
#pragma once

#include <variant>

#include "profile/report/report.h"

namespace trinity::profile {

struct Field {
  std::string_view name;
  std::variant<std::monostate, int64_t, uint64_t, double, std::string> value;  // nothing: not known
};
using Fields = std::vector<Field>;

Fields SummaryFields(const Report& report);
Fields MachineFields(const Machine& machine);
Fields RowFields(const Report& report, const Row& row, size_t index);
Fields ChangeFields(const Change& change);

}  // namespace trinity::profile
