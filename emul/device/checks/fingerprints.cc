#include "emul/device/checks/fingerprints.h"

#include <xxhash.h>
// Where the library has it, this makes XXH3 use the processor's widest vectors.
#if defined(TRINITY_XXH3_DISPATCHES) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

namespace trinity::emul {

std::optional<uint64_t> Fingerprints::Of(const Region& region) {
  if (region.size == 0) return 0;
  Mapping& mapping = mappings_[region.buffer->id];
  if (mapping.bytes().empty()) {
    mapping = Mapping::Create(region.buffer->fd.get(), region.buffer->size).value_or(Mapping());
  }
  if (mapping.bytes().empty()) return std::nullopt;
  return XXH3_64bits(&mapping.bytes()[region.offset], region.size);
}

}  // namespace trinity::emul
