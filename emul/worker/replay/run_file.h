// The .run file, which holds one recorded run. Its numbers are little-endian:
//
//   RunHead    the signature "TRIV2RUN", the format's version and the key
//   sections   each a 64-bit kind, a 64-bit size and that many bytes
//   Digest     of all that comes before it
//
// Kind 1 is an output, in the model's order and layout. Kind 2 is the profile, as a .rec file of
// our own, whichever simulator it came from. Kind 3 is the state after the run, if the model has
// any. Readers skip other kinds, so a later release can add some without a new version.
#pragma once

#include "emul/worker/replay/run_key.h"

namespace trinity::emul {

struct RunHead {
  std::array<char, 8> signature{'T', 'R', 'I', 'V', '2', 'R', 'U', 'N'};
  uint32_t version = 1;
  RunKey key;
};

struct RecordedRun {
  RunKey key;
  std::vector<ByteView> outputs;
  profile::Profile profile;
  ByteView state;
};

Bytes EncodeRun(const RecordedRun& run);

// The outputs and the state are views of `file`. Fails with EINVAL, and says whether the file is
// foreign, of another version or damaged.
Result<RecordedRun> DecodeRun(ByteView file);

// The key at the start of a file, the rest of which need not follow.
Result<RunKey> DecodeRunKey(ByteView start);

}  // namespace trinity::emul
