#pragma once

#include <string>

namespace trinity {

// The version with the commit that it was built from, such as "0.2.0 (commit 48b4887)".
std::string ReleaseText();

}  // namespace trinity
