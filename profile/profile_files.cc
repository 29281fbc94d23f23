#include "profile/profile_files.h"

#include <fcntl.h>
#include <sys/acl.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/log.h"

namespace trinity::profile {
namespace {

Status LetRead(int fd, uid_t reader) {
  if (reader == 0 || reader == geteuid()) return {};
  const std::string entries = fmt::format("u::rw,u:{}:r,g::-,m::r,o::-", reader);
  const std::unique_ptr<std::remove_pointer_t<acl_t>, decltype(&acl_free)> acl(
      acl_from_text(entries.c_str()), acl_free);
  if (!acl || acl_set_fd(fd, acl.get()) != 0) return FailErrno("cannot set its ACL");
  return {};
}

// systemd gives a service RUNTIME_DIRECTORY, and empties it even after a crash.
std::string ParentOfPrivateFolder(bool shared) {
  const char* runtime = shared ? getenv("RUNTIME_DIRECTORY") : nullptr;
  const char* parent = runtime != nullptr ? runtime : getenv("TMPDIR");
  if (parent != nullptr && parent[0] == '/') return parent;
  // On a disk, making and removing a file takes as long as running a small model.
  return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
}

}  // namespace

ProfileFile::ProfileFile(ProfileFolder& folder, int32_t req_id, UniqueFd fd)
    : folder_(folder), req_id_(req_id), fd_(std::move(fd)) {
  folder_.newest_[req_id_] = this;
}

ProfileFile::~ProfileFile() {
  const std::string own_path = path();
  if (own_path.empty()) return;
  folder_.newest_.erase(req_id_);
  if (!kept() || !folder_.named_) unlink(own_path.c_str());
}

std::string ProfileFile::path() const {
  const auto newest = folder_.newest_.find(req_id_);
  return newest != folder_.newest_.end() && newest->second == this ? folder_.PathOf(req_id_) : "";
}

ProfileFolder::ProfileFolder(std::string named_path, bool shared)
    : path_(std::move(named_path)), named_(!path_.empty()), shared_(shared) {}

Status ProfileFolder::Prepare() {
  std::error_code error;
  if (named_) {
    std::filesystem::create_directories(path_, error);
    if (!error) return {};
    return Fail(error.value(), "main.prefix_profile: cannot make {}: {}", path_, error.message());
  }
  if (removal_) return {};
  const std::string parent = ParentOfPrivateFolder(shared_);
  path_ = parent + "/triv2-profiles-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) return FailErrno("cannot make a folder in {}", parent);
  removal_ = Cleanup([this, error]() mutable { std::filesystem::remove_all(path_, error); });
  if (shared_ && chmod(path_.c_str(), 0711) != 0) return FailErrno("cannot share {}", path_);
  return {};
}

Result<std::unique_ptr<ProfileFile>> ProfileFolder::Create(int32_t req_id, uid_t reader) {
  TRY(Prepare());
  const std::string path = PathOf(req_id);
  unlink(path.c_str());
  UniqueFd fd(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd) return FailErrno("cannot create {}", path);
  if (const Status readable = LetRead(fd.get(), reader); !readable) {
    log::Error("uid {} will not be able to read {}: {}", reader, path, readable.error().reason);
  }
  return std::make_unique<ProfileFile>(*this, req_id, std::move(fd));
}

std::string ProfileFolder::PathOf(int32_t req_id) const {
  return fmt::format("{}/ne_profile.{}.rec", path_, req_id);
}

}  // namespace trinity::profile
