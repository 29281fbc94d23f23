#include "toolkit/request_profile.h"

#include "base/text.h"
#include "profile/rec_file.h"

namespace trinity::toolkit {

Result<profile::Profile> ProfileOfRequest(const DeviceNode& node, int32_t req_id) {
  trinity_emul_profile_path file{.req_id = req_id};
  const auto found = node.Send(ioctls::kEmulProfilePath, file);
  if (!found && found.error().code == ENOENT) {
    return Fail(ENOENT,
                "the device has no profile of yours for request {}; `triv2 status` lists "
                "the recent requests",
                req_id);
  }
  TRY(found);
  if (file.path[0] == '\0') {
    return Fail(ENOENT,
                "request {} left no .rec file: it did not finish, profile.write_files is off, "
                "or the file could not be written, as the device's log would say",
                req_id);
  }
  profile::Profile profile = TRY(profile::ReadRecFile(std::string(FieldText(file.path))));
  // Another program may have put a file of its own there meanwhile.
  trinity_ioctl_profile_meta meta{.req_id = req_id};
  if (node.Send(ioctls::kGetProfileMeta, meta) && meta.total_cycles != profile.total_cycles) {
    return Fail(ENOENT, "{} has been replaced, and is no longer the profile of request {}",
                FieldText(file.path), req_id);
  }
  // mRPsim's files do not say.
  if (profile.req_id != req_id) {
    profile.req_id = req_id;
    profile.device = node.index();
  }
  return profile;
}

}  // namespace trinity::toolkit
