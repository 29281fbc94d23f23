#include "model/compiler/operators/definitions.h"

namespace trinity::model {

Definitions RecurrentDefinitions() { return {}; }

}  // namespace trinity::model
