// The file of `triv2 run --check-report`.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "emul/finding.h"

namespace trinity::cli {

// SARIF 2.1.0 if the name ends in .sarif, and otherwise our own JSON.
Status WriteFindings(const std::string& path, const std::vector<emul::Finding>& findings);

}  // namespace trinity::cli
