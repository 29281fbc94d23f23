// Tells whether bytes have changed, without looking into what they mean.
#pragma once

#include <map>
#include <optional>

#include "base/mapping.h"
#include "emul/run.h"

namespace trinity::emul {

class Fingerprints {
 public:
  // None if the buffer cannot be mapped.
  std::optional<uint64_t> Of(const Region& region);

  // Mapping costs more than hashing, so mappings are kept until this; but they hold on to memory.
  void DropMappings() { mappings_.clear(); }

 private:
  std::map<uint64_t, Mapping> mappings_;
};

}  // namespace trinity::emul
