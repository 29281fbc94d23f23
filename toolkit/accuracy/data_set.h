// The inputs on which a model is judged. They are read one at a time, as often as needed.
#pragma once

#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "toolkit/input_npy.h"

namespace trinity::toolkit {

class DataSet {
 public:
  // A folder of pictures or tensors, a .npy file whose first axis counts the inputs, or one other
  // file. Errors name the path.
  static Result<DataSet> Open(const std::string& path);

  size_t size() const { return stack_ ? header_.shape[0] : files_.size(); }
  Result<InputFile> Read(size_t index) const;

  // The folders just below the top, in the order of their names. There are none unless each input
  // lies in one.
  const std::vector<std::string>& folders() const { return folders_; }
  size_t FolderOf(size_t index) const;

  const std::string& path() const { return path_; }
  size_t files_left_out() const { return files_left_out_; }

 private:
  Status ListFolder();
  Status OpenStack();

  std::string path_;
  std::vector<std::string> files_;  // below `path_`, in order
  std::vector<std::string> folders_;
  size_t files_left_out_ = 0;
  UniqueFd stack_;
  NpyHeader header_;
  uint64_t item_bytes_ = 0;
};

// The class that each folder stands for, and how that was decided.
struct FolderClasses {
  std::vector<size_t> classes;  // empty if nothing settles them
  std::string explanation;
};

// `labels` may be empty.
FolderClasses ClassesOfFolders(const std::vector<std::string>& folders, size_t classes,
                               const std::vector<std::string>& labels);

}  // namespace trinity::toolkit
