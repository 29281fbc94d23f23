#pragma once

#include "compiler/compiler.h"
#include "toolkit/json_text.h"

namespace trinity::python {

// What the class Description in triv2/_source.py is made from.
Result<toolkit::Json> DescribeModel(const model::Compiled& compiled);

}  // namespace trinity::python
