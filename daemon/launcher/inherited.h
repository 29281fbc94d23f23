// The descriptors that the launcher inherits are meant for its command. If the launcher kept its
// copies, the other end of a pipe would not see the command close it.
#pragma once

#include <string>
#include <vector>

namespace trinity::launcher {

// Those that are open now and would survive an exec, except for the ones that we still need:
// standard error, folders, and any open of `output_paths`, which may be names such as /dev/stdout.
std::vector<int> ListInheritedDescriptors(const std::vector<std::string>& output_paths);

// Standard input and output become /dev/null, so that no other file takes their numbers.
void CloseInheritedDescriptors(const std::vector<int>& descriptors);

}  // namespace trinity::launcher
