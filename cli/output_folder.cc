#include "cli/output_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <vector>

#include "base/file.h"
#include "base/program.h"
#include "base/text.h"

namespace trinity::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kListName = ".triv2-outputs";
constexpr std::string_view kListTitle =
    "# Files that `triv2 infer` wrote and may replace, version 1";

// A stamp for each name.
using Stamps = std::map<std::string, std::string>;

// It changes if the file is edited, copied, moved or checked out. Empty unless that is regular.
std::string StampOf(const std::string& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return "";
  std::error_code ignored;
  return fmt::format("{} {} {}.{:09} {}", info.st_ino, info.st_size, info.st_mtim.tv_sec,
                     info.st_mtim.tv_nsec, Printable(fs::canonical(path, ignored).string()));
}

Stamps ReadStamps(const std::string& path) {
  Stamps stamps;
  std::ifstream list(path);
  std::string line;
  if (!std::getline(list, line) || line != kListTitle) return stamps;
  for (std::string name; list >> name >> std::ws;) std::getline(list, stamps[name]);
  return stamps;
}

Status WriteStamps(const std::string& path, const Stamps& stamps) {
  std::string text = fmt::format("{}\n", kListTitle);
  for (const auto& [name, stamp] : stamps) {
    if (!stamp.empty()) text += fmt::format("{} {}\n", name, stamp);
  }
  return WriteFile(path, TextBytes(text));
}

bool Holds(const std::string& path, ByteView bytes) {
  const Result<Bytes> contents = ReadFile(path, bytes.size());
  return contents && std::ranges::equal(*contents, bytes);
}

Status MoveAside(const std::string& path) {
  for (int number = 1;; ++number) {
    const std::string backup = fmt::format("{}.~{}~", path, number);
    std::error_code error;
    if (fs::exists(fs::symlink_status(backup, error))) continue;
    if (rename(path.c_str(), backup.c_str()) != 0) return FailErrno("cannot rename {}", path);
    Say(fmt::format("{} was not written by this command, so it is kept as {}", path, backup));
    return {};
  }
}

}  // namespace

Result<OutputFolder> OutputFolder::Open(const std::string& path) {
  std::error_code error;
  if (!path.empty()) fs::create_directories(path, error);
  if (error) return Fail(error.value(), "cannot create the folder {}: {}", path, error.message());
  return OutputFolder(path);
}

std::string OutputFolder::PathOf(const std::string& name) const { return fs::path(path_) / name; }

Status OutputFolder::Write(std::span<const NamedBytes> files) const {
  // Commands that share the folder take turns, so that each finds the list true.
  const std::string list_path = PathOf(kListName);
  const UniqueFd list(open(list_path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (list) flock(list.get(), LOCK_EX);
  Stamps stamps = ReadStamps(list_path);

  std::vector<const NamedBytes*> to_write;
  std::vector<std::string> in_the_way;
  for (const NamedBytes& file : files) {
    const std::string path = PathOf(file.name);
    const std::string stamp = StampOf(path);
    const bool is_users = !stamp.empty() && stamp != stamps[file.name];
    if (is_users && Holds(path, file.bytes)) continue;
    to_write.push_back(&file);
    if (is_users && !Holds(path, {})) in_the_way.push_back(path);
  }
  const bool is_protected = path_.empty() || access(PathOf("input0.bin").c_str(), F_OK) == 0;
  const bool is_refused = is_protected && !in_the_way.empty();
  if ((is_refused || to_write.empty()) && list && Holds(list_path, {})) unlink(list_path.c_str());
  if (is_refused) {
    return Fail(EEXIST,
                "that would overwrite {}, which differs from this result and was not written by "
                "this command",
                in_the_way.front());
  }
  for (const std::string& path : in_the_way) TRY(MoveAside(path));
  for (const NamedBytes* file : to_write) {
    TRY(ReplaceFile(PathOf(file->name), file->bytes));
    stamps[file->name] = StampOf(PathOf(file->name));
  }
  return list && !to_write.empty() ? WriteStamps(list_path, stamps) : Status();
}

}  // namespace trinity::cli
