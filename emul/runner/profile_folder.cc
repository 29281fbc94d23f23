#include "emul/runner/profile_folder.h"

#include <fcntl.h>
#include <sys/acl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "base/file.h"
#include "base/log.h"

namespace trinity::emul {
namespace {

constexpr std::string_view kPrivateStem = "triv2-profiles-";

Status LetRead(int fd, uid_t reader) {
  if (reader == 0 || reader == geteuid()) return {};
  const std::string entries = fmt::format("u::rw,u:{}:r,g::-,m::r,o::-", reader);
  const std::unique_ptr<std::remove_pointer_t<acl_t>, decltype(&acl_free)> acl(
      acl_from_text(entries.c_str()), acl_free);
  if (!acl || acl_set_fd(fd, acl.get()) != 0) return FailErrno("cannot set its ACL");
  return {};
}

// systemd gives a service RUNTIME_DIRECTORY, and empties it even after a crash.
std::string ParentOfPrivateFolder(ProfileFolder::Audience audience) {
  const bool shared = audience == ProfileFolder::Audience::kAllUsers;
  const char* runtime = shared ? getenv("RUNTIME_DIRECTORY") : nullptr;
  const char* parent = runtime != nullptr ? runtime : getenv("TMPDIR");
  if (parent != nullptr && parent[0] == '/') return parent;
  // On a disk, making and removing a file takes as long as running a small model.
  return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
}

}  // namespace

ProfileFolder::ProfileFolder(std::string named_path, Audience audience)
    : path_(std::move(named_path)), named_(!path_.empty()), audience_(audience) {}

Status ProfileFolder::Prepare() {
  if (named_) return MakeFolder();
  if (in_memory()) return {};
  PrivateFolder::RemoveAbandoned(ParentOfPrivateFolder(audience_), kPrivateStem);
  return {};
}

Status ProfileFolder::MakeFolder() {
  if (named_) {
    std::error_code error;
    std::filesystem::create_directories(path_, error);
    if (!error) return {};
    return Fail(error.value(), "main.prefix_profile: cannot make {}: {}", path_, error.message());
  }
  if (private_) return {};
  const mode_t mode = audience_ == Audience::kAllUsers ? 0711 : 0700;
  private_ = TRY(PrivateFolder::Create(ParentOfPrivateFolder(audience_), kPrivateStem, mode));
  path_ = private_->path();
  return {};
}

Status ProfileFolder::Write(Entry& entry, ByteView contents) {
  UniqueFd fd = TRY(in_memory() ? CreateMemfd("triv2-profile") : Create(entry));
  if (const Status written = WriteAll(fd.get(), contents); !written) {
    Remove(entry, /*whole=*/false);
    return written;
  }
  if (in_memory()) {
    entry.path = DescriptorPath(fd.get());
    entry.memfd = std::move(fd);
  }
  return {};
}

void ProfileFolder::Remove(Entry& entry, bool whole) {
  if (holders_.erase(entry.path) != 0 && !(whole && named_)) unlink(entry.path.c_str());
  entry.path.clear();
  entry.memfd = {};
}

Result<UniqueFd> ProfileFolder::Create(Entry& entry) {
  TRY(MakeFolder());
  const uid_t reader = entry.reader;
  const std::string path = ChoosePath(entry.req_id, reader);
  const auto create = [&] {
    return UniqueFd(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  };
  UniqueFd fd = create();
  if (!fd && errno == EEXIST && unlink(path.c_str()) == 0) fd = create();
  if (!fd) return FailErrno("cannot create {}", path);
  if (const Status readable = LetRead(fd.get(), reader); !readable) {
    log::Error("uid {} will not be able to read {}: {}", reader, path, readable.error().reason);
  }
  if (Entry* earlier = std::exchange(holders_[path], &entry)) earlier->path.clear();
  entry.path = path;
  return fd;
}

std::string ProfileFolder::ChoosePath(int32_t req_id, uid_t reader) {
  const std::string stem =
      fmt::format("{}/ne_profile.{}{}", path_, req_id, named_ ? share_.TagIn(path_) : "");
  // Callers pick their own ids, which must not let one remove another user's file.
  const auto holder = holders_.find(stem + ".rec");
  if (holder == holders_.end() || holder->second->reader == reader) return stem + ".rec";
  return fmt::format("{}.uid{}.rec", stem, reader);
}

}  // namespace trinity::emul
