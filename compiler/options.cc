#include "compiler/options.h"

namespace trinity::model {

Options::Options(uint8_t tag, ByteView file, size_t position)
    : tag_(tag), table_(file.subspan(position)) {
  // The list of offsets starts with two sizes: its own, and the table's.
  constexpr size_t kSizes = 2 * sizeof(uint16_t);
  // No table of the schema comes near this, and one that does is refused for its last field.
  constexpr size_t kMostBytes = 256;
  const ByteView list = file.subspan(static_cast<uint32_t>(position) - Load<uint32_t>(table_));
  const size_t bytes = std::min<size_t>(Load<uint16_t>(list), kMostBytes);
  if (bytes > kSizes) offsets_ = list.subspan(kSizes, bytes - kSizes);
}

uint16_t Options::OffsetOf(size_t id) const {
  const size_t place = id * sizeof(uint16_t);
  return place + 1 < offsets_.size() ? Load<uint16_t>(offsets_.subspan(place)) : 0;
}

size_t Options::extent() const {
  size_t count = offsets_.size() / sizeof(uint16_t);
  while (count > 0 && OffsetOf(count - 1) == 0) --count;
  return count;
}

bool Options::IsSound() const {
  for (size_t id = 0, count = extent(); id < count; ++id) {
    if (OffsetOf(id) >= table_.size()) return false;
  }
  return true;
}

ByteView Options::Field(size_t id) const {
  const size_t offset = OffsetOf(id);
  return offset != 0 ? table_.subspan(offset) : ByteView{};
}

Result<ByteView> Options::Items(size_t id, size_t item_size) const {
  const ByteView field = Field(id);
  if (field.empty()) return field;
  const uint64_t start = Scalar<uint32_t>(id, UINT32_MAX) + uint64_t{sizeof(uint32_t)};
  if (start <= field.size()) {
    const uint64_t bytes = Load<uint32_t>(field.subspan(start - sizeof(uint32_t))) * item_size;
    if (RangeFits(start, bytes, field.size())) return field.subspan(start, bytes);
  }
  return Unfit("option {} lies past the end of the file", id);
}

Result<Dims> Options::Ints(size_t id) const {
  ByteView items = TRY(Items(id, sizeof(int32_t)));
  if (items.size() > kMaxRank * sizeof(int32_t)) {
    return Unfit("option {} lists more than {} axes", id, kMaxRank);
  }
  Dims numbers;
  for (; !items.empty(); items = items.subspan(sizeof(int32_t))) {
    numbers.push_back(Load<int32_t>(items));
  }
  return numbers;
}

Result<std::string_view> Options::Text(size_t id) const { return AsText(TRY(Items(id, 1))); }

}  // namespace trinity::model
