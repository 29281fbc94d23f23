// Tells whether bytes have changed, without looking into what they mean.
#pragma once

#include <map>
#include <optional>

#include "base/mapping.h"
#include "emul/run.h"

namespace trinity::emul {

class Fingerprints {
 public:
  // A dma-buf's driver can make a reader wait or fault, which a device with several users must not
  // risk.
  explicit Fingerprints(bool reads_dma_bufs) : reads_dma_bufs_(reads_dma_bufs) {}

  // None if the buffer cannot be read.
  std::optional<uint64_t> Of(const Region& region);

  // Mapping costs more than hashing, so mappings are kept until this; but they hold on to memory.
  void DropMappings() { mappings_.clear(); }

 private:
  const bool reads_dma_bufs_;
  std::map<uint64_t, Mapping> mappings_;
};

}  // namespace trinity::emul
