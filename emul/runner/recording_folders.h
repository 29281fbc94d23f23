#pragma once

#include "emul/settings.h"

namespace trinity::emul {

// Creates record.dir and looks for replay.dir, so that a wrong path is refused at the start and not
// by the first run.
Status PrepareRecordingFolders(const Settings& settings);

}  // namespace trinity::emul
