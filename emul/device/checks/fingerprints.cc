#include "emul/device/checks/fingerprints.h"

#include <xxhash.h>
// Where the library has it, this makes XXH3 use the processor's widest vectors.
#if defined(TRINITY_XXH3_DISPATCHES) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

#include "base/dma_buf.h"

namespace trinity::emul {
namespace {

uint64_t Hash(ByteView bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::optional<uint64_t> HashDmaBuf(const Region& region) {
  const int fd = region.buffer->fd.get();
  const Result<Mapping> mapping = Mapping::Create(fd, region.buffer->size, /*writable=*/false);
  const Result<Cleanup> access = BeginCpuAccess(fd, /*writes=*/false);
  if (!mapping || !access) return std::nullopt;
  return Hash(mapping->bytes().subspan(region.offset, region.size));
}

}  // namespace

std::optional<uint64_t> Fingerprints::Of(const Region& region) {
  if (region.size == 0) return 0;
  if (region.buffer->kind != BufferKind::kMemfd) {
    return reads_dma_bufs_ ? HashDmaBuf(region) : std::nullopt;
  }
  Mapping& mapping = mappings_[region.buffer->id];
  if (mapping.bytes().empty()) {
    mapping = Mapping::Create(region.buffer->fd.get(), region.buffer->size).value_or(Mapping());
  }
  if (mapping.bytes().empty()) return std::nullopt;
  return Hash(mapping.bytes().subspan(region.offset, region.size));
}

}  // namespace trinity::emul
