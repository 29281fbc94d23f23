// Lets processes write files of one name into a shared folder without replacing each other's. The
// one that holds a lock on the folder uses the plain names, and each of the others adds a tag.
#pragma once

#include <string>

#include "base/unique_fd.h"

namespace trinity {

class FolderShare {
 public:
  FolderShare();

  // What to put into the names of files in `folder`: nothing, or a dot and a random tag. It tries
  // for the lock, which then lasts as long as this object.
  std::string TagIn(const std::string& folder);

 private:
  UniqueFd locked_folder_;
  std::string tag_;
};

}  // namespace trinity
