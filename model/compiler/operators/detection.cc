#include "model/compiler/operators/definitions.h"

namespace trinity::model {

Definitions DetectionDefinitions() { return {}; }

}  // namespace trinity::model
