#pragma once

#include <sys/types.h>

#include <string>

#include "base/cleanup.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace trinity {

// A temporary folder that is removed with this object. If the process is killed, a later
// RemoveAbandoned removes it.
//
// Its owner holds a lock on it, and only then sets its sticky bit. So a folder that has the bit and
// no lock has lost its owner.
class PrivateFolder {
 public:
  // Its name starts with `stem`.
  static Result<PrivateFolder> Create(const std::string& parent, std::string_view stem,
                                      mode_t mode);

  // Touches only this user's folders.
  static void RemoveAbandoned(const std::string& parent, std::string_view stem);

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  UniqueFd lock_;
  Cleanup removal_;
};

}  // namespace trinity
