#include "daemon/cuse/named_descriptors.h"

#include "base/file.h"

namespace trinity::cuse {

TakenDescriptors TakeNamedDescriptors(ForeignThread& thread, const Ioctl& ioctl,
                                      ByteView argument) {
  TakenDescriptors taken;
  const auto take = [&](int32_t fd) {
    const auto is_it = [&](const TakenDescriptor& each) { return each.name.number == fd; };
    if (std::ranges::any_of(taken.named, is_it)) return;
    Result<UniqueFd> copy = thread.CopyDescriptor(fd);
    if (copy && !CheckIsUsableMemory(*copy, fd)) {
      taken.foreign.push_back(*std::exchange(copy, Failure(Error{EINVAL})));
    }
    const int error = copy ? 0 : copy.error().code;
    taken.named.push_back({{fd, error}, std::move(copy).value_or(UniqueFd())});
  };
  if (argument.empty()) return taken;
  for (const size_t offset : ioctl.descriptor_offsets) {
    take(Load<int32_t>(argument.subspan(offset)));
  }
  if (!ioctl.Has(Ioctl::kNamesSegments)) return taken;

  const uint32_t count = Load<trinity_ioctl_input>(argument).num_segments;
  std::vector<int32_t> table(std::min<uint32_t>(count, TRIV2_MAX_SEGMENTS));
  if (ReadAt(taken.named.front().copy.get(), 0, std::as_writable_bytes(std::span(table)))) {
    std::ranges::for_each(table, take);
  }
  return taken;
}

}  // namespace trinity::cuse
