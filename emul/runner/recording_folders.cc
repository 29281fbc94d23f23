#include "emul/runner/recording_folders.h"

#include <unistd.h>

#include <filesystem>

namespace trinity::emul {

Status PrepareRecordingFolders(const Settings& settings) {
  // With a slash at the end, a path that names a plain file fails.
  const auto allows = [](const std::string& folder, int mode) {
    return access((folder + "/").c_str(), mode | X_OK) == 0;
  };
  if (const std::string& folder = settings.replay_dir; !folder.empty() && !allows(folder, R_OK)) {
    return FailErrno("replay.dir must be a folder from `triv2 run --record`: {}", folder);
  }
  if (const std::string& folder = settings.record_dir; !folder.empty()) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    errno = error.value();
    if (error || !allows(folder, W_OK)) return FailErrno("record.dir: cannot write in {}", folder);
  }
  return {};
}

}  // namespace trinity::emul
