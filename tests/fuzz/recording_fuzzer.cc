// The reader of recorded runs.
#include <algorithm>

#include "emul/worker/replay/run_file.h"
#include "tests/fuzz/fuzzer.h"

namespace trinity::fuzz {

void Fuzz(ByteView input) {
  // Mending the checksum lets a mutation reach the parser.
  Bytes file(input.begin(), input.end());
  if (file.size() >= sizeof(emul::Digest)) {
    const auto end = file.end() - sizeof(emul::Digest);
    std::ranges::copy(BytesOf(emul::DigestOf({file.begin(), end})), end);
  }
  const auto run = emul::DecodeRun(file);
  if (!run) return;
  const Bytes rewritten = EncodeRun(*run);
  const emul::RecordedRun again = Must(emul::DecodeRun(rewritten));
  Require(
      again.key == run->key && std::ranges::equal(again.outputs, run->outputs, {}, AsText, AsText),
      "a run survives being written again");
}

}  // namespace trinity::fuzz
