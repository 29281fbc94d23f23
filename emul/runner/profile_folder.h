// The folder of `ne_profile.<req_id>.rec` files. Its members block, so only the Publisher's thread
// uses it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <unordered_map>

#include "base/bytes.h"
#include "base/folder_share.h"
#include "base/private_folder.h"

namespace trinity::emul {

class ProfileFolder {
 public:
  // Who must be able to open the files. For this process alone they are memfds, in no folder.
  enum class Audience { kThisProcess, kThisUser, kAllUsers };

  // One request's file, which stays where it is in memory.
  struct Entry {
    int32_t req_id;
    uid_t reader;
    std::string path;  // empty until it is written, and once a later request has taken the name
    UniqueFd memfd;
  };

  // With no `named_path`, a private folder is made on first use and removed with this object.
  ProfileFolder(std::string named_path, Audience audience);

  bool named() const { return named_; }

  // Makes a named folder if it is missing. Otherwise removes the private folders of emulators that
  // were killed.
  Status Prepare();

  // A new file that only the entry's reader may read. Whatever had its name, such as a planted
  // link, is removed and never followed.
  Status Write(Entry& entry, ByteView contents);

  // Forgets the entry. Only a whole file in a folder that the user named stays.
  void Remove(Entry& entry, bool whole);

 private:
  bool in_memory() const { return !named_ && audience_ == Audience::kThisProcess; }
  Status MakeFolder();
  Result<UniqueFd> Create(Entry& entry);
  std::string ChoosePath(int32_t req_id, uid_t reader);

  std::string path_;
  bool named_;
  Audience audience_;
  std::optional<PrivateFolder> private_;
  FolderShare share_;                                // each emulator numbers its requests from 1
  std::unordered_map<std::string, Entry*> holders_;  // by path
};

}  // namespace trinity::emul
