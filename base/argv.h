#pragma once

#include <string>
#include <vector>

namespace trinity {

// The null-terminated array that exec wants. It points into `words`.
inline std::vector<char*> Argv(const std::vector<std::string>& words) {
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = const_cast<char*>(words[i].c_str());
  return argv;
}

}  // namespace trinity
