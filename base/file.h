#pragma once

#include <string>

#include "base/byte_stream.h"
#include "base/bytes.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace trinity {

// Reads a whole file or pipe. Fails with EFBIG past `max_bytes`. Errors name the path.
Result<Bytes> ReadFile(const std::string& path, uint64_t max_bytes);

// Creates or truncates a file. Errors name the path.
Status WriteFile(const std::string& path, ByteView bytes);

// Writes a `.partial` file beside `path` and renames it, so the file appears whole or not at all.
Status WriteAtomically(const std::string& path, ByteView bytes);

// Writes a file that the user named. A failure leaves a regular file as it was, if its folder is
// writable; links, pipes and devices are written through.
Status ReplaceFile(const std::string& path, ByteView bytes);
Status ReplaceFileFrom(const std::string& path, const ByteSource& source);

Status WriteAll(int fd, ByteView bytes);

// A file's device and inode number, which identify it.
using Inode = std::pair<dev_t, ino_t>;
Result<Inode> InodeOf(int fd);

// All of `bytes`, at that place in a file. Reading fails with EIO if the file ends first.
Status ReadAt(int fd, uint64_t offset, MutableByteView bytes);
Status WriteAt(int fd, uint64_t offset, ByteView bytes);

// An empty, close-on-exec memfd that can be sealed.
Result<UniqueFd> CreateMemfd(const char* name);

// The path that a setting means. It is absolute, because other processes are told such paths and
// have folders of their own. The error says what the text must be.
Result<std::string> ParsePath(std::string_view text);

// A path that starts from the running program's folder, so that an installation can be moved.
std::string BesideProgram(std::string_view relative);

// For a helper program: makes BesideProgram start from this folder, which is relative to the
// helper's own.
void ActAsProgramIn(std::string_view relative);

// The name under which one of our own descriptors can be opened afresh or watched.
std::string DescriptorPath(int fd);

}  // namespace trinity
