// How triv2/_interrupt.py ends a call that another thread is making.
#pragma once

#include <cstdint>
#include <stop_token>

#include "base/result.h"

namespace trinity::python {

// Takes an id from triv2_new_stop, or 0 for a call that cannot be stopped.
Result<std::stop_token> StopTokenOf(uint64_t stop_id);

}  // namespace trinity::python
