#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace trinity {

struct IniEntry {
  std::string key;  // "section.key", in lower case
  std::string value;
};

// The assignments of an ini file. Errors name the file and, where there is one, the line.
Result<std::vector<IniEntry>> ReadIniFile(const std::string& path);

}  // namespace trinity
