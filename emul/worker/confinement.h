#pragma once

#include <array>

#include "base/file.h"
#include "emul/settings.h"

namespace trinity::emul {

// Takes from this process, which must have one thread, what its back end does not need. No worker
// can then signal or trace another process. One of our own back ends can also start no program, and
// open no file except in its recording folders; only Landlock can keep it inside those.
//
// Fails if the host has no seccomp.
Status Confine(const Settings& settings);

// Landlock grants access by inode, so a worker must be replaced if a folder has been made anew.
using RecordingFolders = std::array<Inode, 2>;
RecordingFolders FindRecordingFolders(const Settings& settings);

}  // namespace trinity::emul
