#include "emul/device/segment_table.h"

namespace trinity::emul {
namespace {

constexpr int32_t kLowestMarker = -32;
constexpr uint32_t kDspmIndex = 255;
constexpr int32_t kDspmAddress = 0x0f000000;

struct Table {
  std::array<int32_t, TRIV2_SEGMENT_OFFSETS_AT / sizeof(int32_t)> descriptors;
  std::array<uint32_t, TRIV2_MAX_SEGMENTS> offsets;
};

// Nothing reads through these addresses. They only have to be no descriptor and no marker, so that
// a table that was not refilled fails.
int32_t DeviceAddress(const Region& region) {
  constexpr uint64_t kBase = 0x10000000;
  constexpr uint64_t kSpan = 0x70000000;
  constexpr uint64_t kStride = 0x1001000;
  return static_cast<int32_t>(kBase + (region.buffer->id * kStride + region.offset) % kSpan);
}

Status Overwrite(const Buffer& table, uint32_t first_index, std::span<const int32_t> entries) {
  const auto offset = static_cast<off_t>(first_index * sizeof(int32_t));
  if (pwrite(table.fd.get(), entries.data(), entries.size_bytes(), offset) < 0) {
    return Fail(EINVAL, "the segment table cannot be written");
  }
  return {};
}

Result<Region> ResolveEntry(Buffers& buffers, Call& call, int32_t fd, uint32_t offset) {
  if (fd < kLowestMarker) return Fail(EINVAL, "{} is neither a descriptor nor a marker", fd);
  if (fd < 0) return Region{};
  std::shared_ptr<const Buffer> buffer = TRY(buffers.TakeSegment(call, fd));
  const uint64_t size = buffer->size;
  if (offset >= size) return Fail(EINVAL, "offset {} leaves its buffer of {} bytes", offset, size);
  return Region{std::move(buffer), offset, size - offset};
}

Result<Segments> ResolveEntries(Buffers& buffers, Call& call, Table& table, uint32_t count) {
  Segments segments;
  for (uint32_t i = 0; i < count; ++i) {
    Result<Region> region = ResolveEntry(buffers, call, table.descriptors[i], table.offsets[i]);
    if (!region) {
      const auto& [code, reason] = region.error();
      return Fail(code, "segment {}: {}{}", i, reason,
                  code == EBADF ? "; each run overwrites the table, so fill it in every time" : "");
    }
    if (region->buffer) {
      table.descriptors[i] = DeviceAddress(*region);
    } else {
      segments.has_marker = true;
    }
    segments.regions.push_back(std::move(*region));
  }
  return segments;
}

}  // namespace

Result<Segments> ResolveSegments(Buffers& buffers, Call& call, const trinity_ioctl_input& input) {
  const std::shared_ptr<const Buffer> buffer = TRY(buffers.Take(call, input.dbuf_fd));
  const uint32_t count = input.num_segments;
  if (count == 0 || count > TRIV2_MAX_SEGMENTS) {
    return Fail(count == 0 ? EINVAL : ERANGE, "a run has 1 to {} segments", TRIV2_MAX_SEGMENTS);
  }
  Table table{};
  if (pread(buffer->fd.get(), &table, sizeof table, 0) != sizeof table) {
    return Fail(EINVAL, "the segment table cannot be read");
  }
  Result<Segments> segments = ResolveEntries(buffers, call, table, count);
  TRY(Overwrite(*buffer, 0, std::span(table.descriptors).first(count)));
  if (!segments) return segments;
  if (table.descriptors[kDspmIndex] != kDspmAddress) {
    TRY(Overwrite(*buffer, kDspmIndex, {&kDspmAddress, 1}));
  }
  segments->table = {buffer, 0, TRIV2_SEGMENT_OFFSETS_AT + (count * sizeof(uint32_t))};
  return segments;
}

}  // namespace trinity::emul
