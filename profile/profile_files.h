// The folder of `ne_profile.<req_id>.rec` files.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <unordered_map>

#include "base/cleanup.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace trinity::profile {

class ProfileFolder;

// One request's file. It is removed with this object, unless it was kept in a folder that the user
// named.
class ProfileFile {
 public:
  ProfileFile(ProfileFolder& folder, std::string path, uid_t reader, UniqueFd fd);
  ProfileFile(const ProfileFile&) = delete;
  ProfileFile& operator=(const ProfileFile&) = delete;
  ~ProfileFile();

  // Empty once the same user's later request with that id has taken the name.
  std::string path() const;

  uid_t reader() const { return reader_; }

  // For writing, until Keep.
  int fd() const { return fd_.get(); }

  // Marks the file as complete.
  void Keep() { fd_ = {}; }
  bool kept() const { return !fd_; }

 private:
  ProfileFolder& folder_;
  std::string path_;
  uid_t reader_;
  UniqueFd fd_;
};

class ProfileFolder {
 public:
  // With no `named_path`, a private folder is made on first use and removed with this object.
  // `shared` lets other users reach their own files in it.
  ProfileFolder(std::string named_path, bool shared);

  // Makes the folder if it is missing.
  Status Prepare();

  // A new, empty file that only `reader` may read. Whatever had its name, such as a planted link,
  // is removed and never followed.
  Result<std::unique_ptr<ProfileFile>> Create(int32_t req_id, uid_t reader);

 private:
  friend class ProfileFile;

  std::string ChoosePath(int32_t req_id, uid_t reader) const;

  std::string path_;
  const bool named_;
  const bool shared_;
  Cleanup removal_;
  std::unordered_map<std::string, const ProfileFile*> newest_;  // by path
};

}  // namespace trinity::profile
