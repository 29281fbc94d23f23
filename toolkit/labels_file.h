// The names of a classifier's classes, one to a line: either in order, or each after its number.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace trinity::toolkit {

struct ClassNames {
  std::vector<std::string> names;  // empty for a class that the file leaves out
  std::string warning;             // if the file looks meant for another model
};

class LabelsFile {
 public:
  static Result<LabelsFile> Read(const std::string& path);

  // Gives `count` names. Fails if the file does not say for certain which class each belongs to.
  Result<ClassNames> Names(size_t count) const;

 private:
  LabelsFile(std::string path, std::string text) : path_(std::move(path)), text_(std::move(text)) {}

  std::string path_;
  std::string text_;
};

}  // namespace trinity::toolkit
