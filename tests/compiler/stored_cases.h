// The cases in fixtures/, and how results are held to them.
#pragma once

#include "compiler/compiler.h"
#include "tests/compiler/case_file.h"

namespace trinity::test {

// Those of one operator each, from make_operators.py. TRIV2_OPERATOR_CASES may name a larger set.
const std::vector<StoredCase>& OperatorCases();

// Networks from the converter, chosen by differential.py.
const std::vector<StoredCase>& NetworkCases();

// With the shapes of the case's inputs added to `options`.
model::Compiled CompileCase(const StoredCase& stored, model::CompileOptions options = {});

// Says where `actual` first differs from that output, or else is kSame. Computed floats may differ
// by as much as one C library does from another.
std::string DifferenceFrom(const StoredCase& stored, size_t output, ByteView actual);

}  // namespace trinity::test
