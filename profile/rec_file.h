// The .rec file that each request leaves. profile/include/triv2profile.h gives the layout.
#pragma once

#include <string>

#include "base/bytes.h"
#include "profile/profile.h"

namespace trinity::profile {

inline constexpr uint64_t kMaxRecBytes = uint64_t{64} << 20;

// What our files start with.
std::string_view RecSignature();

Bytes EncodeRec(const Profile& profile);

// One encoded file can serve many requests. StampRec writes a request into it, at the place that
// RequestOffset gave for its profile. That place has at least kRecStampBytes after it.
inline constexpr size_t kRecStampBytes = 12;
size_t RequestOffset(const Profile& profile);
void StampRec(Bytes& rec, size_t request_at, uint32_t device, int32_t req_id);

// Reads our own files and, in a build with TRINITY_VENDOR_PROFILE_DIR, mRPsim's. What it returns
// keeps the limits of profile.h, and its indices are valid. Fails with EINVAL, and says whether the
// file is foreign, of another version or damaged.
Result<Profile> DecodeRec(ByteView bytes);

// The same from a file. Errors name the path.
Result<Profile> ReadRecFile(const std::string& path);

}  // namespace trinity::profile
