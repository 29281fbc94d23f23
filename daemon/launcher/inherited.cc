#include "daemon/launcher/inherited.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/file.h"

namespace trinity::launcher {

std::vector<int> ListInheritedDescriptors(const std::vector<std::string>& output_paths) {
  std::vector<int> descriptors;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int fd = std::stoi(entry.path().filename());
    struct stat file{};
    if (fd == STDERR_FILENO || fcntl(fd, F_GETFD) != 0 || fstat(fd, &file) != 0) continue;
    const bool is_output = std::ranges::any_of(output_paths, [&](const std::string& path) {
      struct stat output{};
      stat(path.c_str(), &output);
      return file.st_dev == output.st_dev && file.st_ino == output.st_ino;
    });
    if (!is_output && !S_ISDIR(file.st_mode)) descriptors.push_back(fd);
  }
  return descriptors;
}

void CloseInheritedDescriptors(const std::vector<int>& descriptors) {
  const UniqueFd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int fd : descriptors) {
    if (fd < STDERR_FILENO) {
      dup2(null.get(), fd);
    } else {
      close(fd);
    }
  }
}

}  // namespace trinity::launcher
