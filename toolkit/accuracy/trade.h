#pragma once

#include "toolkit/accuracy/study.h"

namespace trinity::toolkit {

// Looks for the fewest layers whose change to 16 bits recovers most of the loss. `report` has its
// scores, and its layers worst first. It gets the trade, or the reason why there is none.
Status FindTrade(Study& study, AccuracyReport& report);

}  // namespace trinity::toolkit
