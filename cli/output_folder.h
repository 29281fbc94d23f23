// The folder into which `triv2 infer` writes tensors. A test case keeps its expected outputs under
// the same names, and raw bytes do not show whose they are. So a hidden list in the folder records
// the files that we wrote, and only those are replaced.
#pragma once

#include <span>
#include <string>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity::cli {

struct NamedBytes {
  std::string name;
  ByteView bytes;
};

class OutputFolder {
 public:
  // An empty path means the current folder, which the user has then not chosen. Others are created.
  static Result<OutputFolder> Open(const std::string& path);

  // A file of the user's that has the same contents stays as it is. One that differs makes this
  // fail with EEXIST before anything is written, except in a folder that the user chose and that
  // is no test case. There it is renamed, with a notice.
  Status Write(std::span<const NamedBytes> files) const;

  std::string PathOf(const std::string& name) const;

 private:
  explicit OutputFolder(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace trinity::cli
