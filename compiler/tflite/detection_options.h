#pragma once

#include "compiler/options.h"

namespace trinity::model::tflite {

// Reads the custom options of TFLite_Detection_PostProcess as DetectionOptions.
Result<Options> ReadDetectionOptions(ByteView bytes);

}  // namespace trinity::model::tflite
