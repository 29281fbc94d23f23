#include "emul/worker/run_memory.h"

#include "base/dma_buf.h"

namespace trinity::emul {

Result<MutableByteView> RunMemory::Map(const Slice& slice) {
  if (slice.size == 0) return MutableByteView();
  const MutableByteView whole =
      TRY(slice.kind == BufferKind::kMemfd ? MapMemfd(slice) : MapDmaBuf(slice));
  return whole.subspan(slice.offset, slice.size);
}

int RunMemory::DescriptorOf(const Slice& slice) {
  if (descriptors_.empty()) descriptors_ = fetch_();
  return descriptors_[slice.descriptor].get();
}

Result<MutableByteView> RunMemory::MapMemfd(const Slice& slice) {
  std::shared_ptr<Mapping> mapping = cache_.Find(slice, file_id_);
  if (!mapping) mapping = TRY(cache_.Add(slice, DescriptorOf(slice), file_id_));
  return memfds_.emplace_back(std::move(mapping))->bytes();
}

Result<MutableByteView> RunMemory::MapDmaBuf(const Slice& slice) {
  MappedDmaBuf& mapped = dma_bufs_[slice.buffer_id];
  if (mapped.access) return mapped.mapping.bytes();
  const bool writable = slice.kind == BufferKind::kDmaBuf;
  Result<Mapping> mapping = Mapping::Create(DescriptorOf(slice), slice.buffer_size, writable);
  if (!mapping) {
    return Fail(EINVAL, "the emulator can use only a dma-buf whose driver lets it be mapped: {}",
                mapping.error().reason);
  }
  mapped.mapping = std::move(*mapping);
  mapped.access = TRY(BeginCpuAccess(DescriptorOf(slice), writable));
  return mapped.mapping.bytes();
}

}  // namespace trinity::emul
