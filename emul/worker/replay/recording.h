// A folder of recorded runs: <the program's digest>/<the key's digest>.run.
//
// The name is the whole index. So finding a run costs the same however many there are, writers need
// no lock, and recordings merge by copying one over the other.
#pragma once

#include "emul/worker/replay/run_file.h"

namespace trinity::emul {

class Recording {
 public:
  explicit Recording(std::string folder) : folder_(std::move(folder)) {}

  std::string PathOf(const RunKey& key) const;

  // Replaces any run with the same key. A reader sees one file or the other, whole, even if the
  // writer is killed.
  Status Save(const RecordedRun& run) const;

  // How `key` differs from the runs that are there. Reads the head of each run of its program.
  std::string ExplainMiss(const RunKey& key) const;

 private:
  std::string FolderOf(const RunKey& key) const;

  std::string folder_;
};

}  // namespace trinity::emul
