#include "base/folder_share.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdlib>

#include "base/file.h"

namespace trinity {

FolderShare::FolderShare() : tag_(fmt::format(".{:08x}{:08x}", arc4random(), arc4random())) {}

// The folder is opened each time, since the user may have removed it and made a new one.
std::string FolderShare::TagIn(const std::string& folder) {
  UniqueFd opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const Result<Inode> inode = InodeOf(opened.get());
  if (!inode) return tag_;
  if (locked_folder_ && InodeOf(locked_folder_.get()).value_or(Inode()) == *inode) return "";
  if (flock(opened.get(), LOCK_EX | LOCK_NB) != 0) return tag_;
  locked_folder_ = std::move(opened);
  return "";
}

}  // namespace trinity
