// Fault rules as people write them: IOCTL:ACTION[,nth=N|after=N|p=P][,seed=S][,device=D]
#pragma once

#include <misc/trinity_emul_faults.h>

#include <string>
#include <string_view>

#include "base/result.h"

namespace trinity::emul {

// Fails with EINVAL, and quotes the rule.
Result<trinity_emul_fault> ParseRule(std::string_view text);

// For a rule that came as a struct. Fails with EINVAL.
Status CheckRule(const trinity_emul_fault& rule);

// Of a rule that has passed the check.
std::string FormatRule(const trinity_emul_fault& rule);

}  // namespace trinity::emul
