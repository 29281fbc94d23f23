#include "base/private_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>

namespace trinity {
namespace {

UniqueFd OpenFolder(const char* path) {
  return UniqueFd(open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

void RemoveFolder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace

Result<PrivateFolder> PrivateFolder::Create(const std::string& parent, std::string_view stem,
                                            mode_t mode) {
  PrivateFolder folder;
  folder.path_ = fmt::format("{}/{}XXXXXX", parent, stem);
  if (mkdtemp(folder.path_.data()) == nullptr) {
    return FailErrno("cannot make a folder in {}", parent);
  }
  folder.removal_ = Cleanup([path = folder.path_] { RemoveFolder(path); });
  folder.lock_ = OpenFolder(folder.path_.c_str());
  if (!folder.lock_) return FailErrno("cannot open {}", folder.path_);
  // The sticky bit marks a folder whose owner has locked it. Where locks do not work it stays
  // clear, so that RemoveAbandoned leaves the folder alone.
  const mode_t mark = flock(folder.lock_.get(), LOCK_EX | LOCK_NB) == 0 ? S_ISVTX : 0;
  if (fchmod(folder.lock_.get(), mode | mark) != 0) {
    return FailErrno("cannot set the mode of {}", folder.path_);
  }
  return folder;
}

void PrivateFolder::RemoveAbandoned(const std::string& parent, std::string_view stem) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; entry != end; entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(stem)) continue;
    const UniqueFd folder = OpenFolder(entry->path().c_str());
    struct stat info{};
    if (fstat(folder.get(), &info) == 0 && info.st_uid == geteuid() &&
        (info.st_mode & S_ISVTX) != 0 && flock(folder.get(), LOCK_EX | LOCK_NB) == 0) {
      RemoveFolder(entry->path());
    }
  }
}

}  // namespace trinity
