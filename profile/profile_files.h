// The folder of `ne_profile.<req_id>.rec` files.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/private_folder.h"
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
  void Keep();
  bool kept() const { return kept_; }

 private:
  ProfileFolder& folder_;
  std::string path_;
  uid_t reader_;
  UniqueFd fd_;
  bool kept_ = false;
};

class ProfileFolder {
 public:
  // Who must be able to open the files. For this process alone they are memfds, in no folder.
  enum class Audience { kThisProcess, kThisUser, kAllUsers };

  // With no `named_path`, a private folder is made on first use and removed with this object.
  ProfileFolder(std::string named_path, Audience audience);

  // Makes a named folder if it is missing. Otherwise removes the private folders of emulators that
  // were killed.
  Status Prepare();

  // A new, empty file that only `reader` may read. Whatever had its name, such as a planted link,
  // is removed and never followed.
  Result<std::unique_ptr<ProfileFile>> Create(int32_t req_id, uid_t reader);

 private:
  friend class ProfileFile;

  bool in_memory() const { return !named_ && audience_ == Audience::kThisProcess; }
  Status MakeFolder();
  std::string ChoosePath(int32_t req_id, uid_t reader) const;

  std::string path_;
  const bool named_;
  const Audience audience_;
  std::optional<PrivateFolder> private_;
  std::unordered_map<std::string, const ProfileFile*> newest_;  // by path
};

}  // namespace trinity::profile
