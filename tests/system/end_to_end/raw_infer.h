#pragma once

#include <optional>
#include <string>

#include "tests/support/test_data.h"

namespace trinity::test {

// Builds the test data's client, which knows only the driver's interface, as a static program in
// `folder`. Without the test data it calls Skip, and the test should return.
std::optional<std::string> BuildRawInfer(const TempDir& folder);

}  // namespace trinity::test
