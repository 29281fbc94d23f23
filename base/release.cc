#include "base/release.h"

#include "trinity_commit.h"

namespace trinity {

std::string ReleaseText() { return TRINITY_RELEASE " (commit " TRINITY_COMMIT ")"; }

}  // namespace trinity
