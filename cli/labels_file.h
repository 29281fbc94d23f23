// The names of a classifier's classes, one to a line.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace trinity::cli {

class LabelsFile {
 public:
  static Result<LabelsFile> Read(const std::string& path);

  // Fails unless there are `count` names, as each would otherwise name the wrong class.
  Result<std::vector<std::string>> Names(size_t count) const;

 private:
  LabelsFile(std::string path, std::string text) : path_(std::move(path)), text_(std::move(text)) {}

  std::string path_;
  std::string text_;
};

}  // namespace trinity::cli
