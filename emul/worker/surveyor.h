#pragma once

#include "base/bytes.h"
#include "emul/survey.h"

namespace trinity::emul {

// Takes any bytes. A program of ours tells exactly what it reads and writes, and the header names
// the tensors. For another compiler's program the header is all there is to go by.
void SurveyModel(ByteView program, ByteView header, Survey& survey);

}  // namespace trinity::emul
