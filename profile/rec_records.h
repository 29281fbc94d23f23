// The part of a .rec file that mRPsim's files and ours share: the head and the records.
// rec_records.cc is compiled once for each triv2profile.h, to give these two functions.
#pragma once

#include "base/bytes.h"
#include "profile/profile.h"

namespace trinity::profile {

// Consumes them from the front of `bytes`. Each record counts as an instruction of its own.
Result<Profile> ReadOwnRecords(ByteView& bytes);

// The same, in a build with TRINITY_VENDOR_PROFILE_DIR.
Result<Profile> ReadVendorRecords(ByteView& bytes);

}  // namespace trinity::profile
