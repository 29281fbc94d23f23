#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

namespace trinity {
namespace {

std::filesystem::path& ProgramFolder() {
  std::error_code ignored;
  static auto folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  return folder;
}

ByteSource SourceOf(ByteView bytes) {
  return [bytes](const ByteSink& sink) { return sink(bytes); };
}

ByteSink SinkInto(const UniqueFd& fd) {
  return [&fd](ByteView piece) { return WriteAll(fd.get(), piece); };
}

Status WriteInPlace(const std::string& path, const ByteSource& source) {
  const UniqueFd fd(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!fd) return FailErrno("cannot create {}", path);
  const Status written = source(SinkInto(fd));
  if (!written) return Fail(written.error().code, "{}: {}", path, written.error().reason);
  return {};
}

Status WriteAndRename(const std::string& path, const ByteSource& source) {
  // The name is random because writers in different containers may have the same pid.
  const std::string partial = std::filesystem::path(path).replace_filename(
      fmt::format("{:08x}{:08x}.partial", arc4random(), arc4random()));
  const UniqueFd fd(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!fd) return FailErrno("cannot create {}", path);
  struct stat old{};
  if (stat(path.c_str(), &old) == 0) fchmod(fd.get(), old.st_mode & ACCESSPERMS);
  Status written = source(SinkInto(fd));
  if (written && rename(partial.c_str(), path.c_str()) == 0) return {};
  if (written) written = FailErrno("cannot replace it");
  unlink(partial.c_str());
  return Fail(written.error().code, "{}: {}", path, written.error().reason);
}

}  // namespace

Result<Bytes> ReadFile(const std::string& path, uint64_t max_bytes) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info{};
  if (!fd || fstat(fd.get(), &info) != 0) return FailErrno("cannot open {}", path);

  // Pipes and the files of /proc report no size, so it only serves as the first guess.
  const auto stated_size = static_cast<uint64_t>(info.st_size);
  Bytes bytes;
  size_t filled = 0;
  while (std::max<uint64_t>(filled, S_ISREG(info.st_mode) ? stated_size : 0) <= max_bytes) {
    if (filled == bytes.size()) {
      bytes.resize(std::max<uint64_t>({stated_size + 1, 2 * filled, 4096}));
    }
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd.get(), &bytes[filled], bytes.size() - filled));
    if (count < 0) return FailErrno("cannot read {}", path);
    if (count == 0) {
      bytes.resize(filled);
      return bytes;
    }
    filled += count;
  }
  return Fail(EFBIG, "{} is larger than the limit of {} bytes", path, max_bytes);
}

Status WriteFile(const std::string& path, ByteView bytes) {
  return WriteInPlace(path, SourceOf(bytes));
}

Status WriteAtomically(const std::string& path, ByteView bytes) {
  return WriteAndRename(path, SourceOf(bytes));
}

Status ReplaceFile(const std::string& path, ByteView bytes) {
  return ReplaceFileFrom(path, SourceOf(bytes));
}

Status ReplaceFileFrom(const std::string& path, const ByteSource& source) {
  struct statx old{};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_TYPE, &old) != 0) {
    return WriteAndRename(path, source);
  }
  const std::string folder = std::filesystem::path(path).replace_filename(".");
  const bool replaceable = S_ISREG(old.stx_mode) &&
                           (old.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0 &&
                           access(path.c_str(), W_OK) == 0 && access(folder.c_str(), W_OK) == 0;
  return replaceable ? WriteAndRename(path, source) : WriteInPlace(path, source);
}

Status WriteAll(int fd, ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return FailErrno("cannot write");
    bytes = bytes.subspan(count);
  }
  return {};
}

Result<Inode> InodeOf(int fd) {
  struct stat info{};
  if (fstat(fd, &info) != 0) return FailErrno("cannot examine descriptor {}", fd);
  return Inode(info.st_dev, info.st_ino);
}

Status ReadAt(int fd, uint64_t offset, MutableByteView bytes) {
  const ssize_t count = pread(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (count < 0) return FailErrno("cannot read");
  if (std::cmp_less(count, bytes.size())) return Fail(EIO, "a file ends too soon");
  return {};
}

Status WriteAt(int fd, uint64_t offset, ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) return FailErrno("cannot write");
    bytes = bytes.subspan(count);
    offset += count;
  }
  return {};
}

Result<UniqueFd> CreateMemfd(const char* name) {
  UniqueFd fd(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd) return FailErrno("cannot create a memfd");
  return fd;
}

Result<std::string> ParsePath(std::string_view text) {
  std::error_code error;
  // No shell expands a tilde in a file, or after `--set section.key=`.
  const char* home = text.starts_with("~/") ? getenv("HOME") : nullptr;
  std::string path = home != nullptr ? home + std::string(text.substr(1)) : std::string(text);
  if (!path.empty()) path = std::filesystem::absolute(path, error);
  if (error) return Fail(EINVAL, "an absolute path");
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

std::string BesideProgram(std::string_view relative) {
  return (ProgramFolder() / relative).lexically_normal();
}

void ActAsProgramIn(std::string_view relative) { ProgramFolder() /= relative; }

std::string DescriptorPath(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

}  // namespace trinity
