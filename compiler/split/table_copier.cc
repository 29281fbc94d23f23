#include "compiler/split/table_copier.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "compiler/compiler.h"

namespace trinity::model {
namespace {

constexpr size_t kWordBytes = sizeof(uint32_t);
constexpr size_t kWidestNumberBytes = sizeof(uint64_t);
constexpr size_t kDataAlignment = 16;  // which the format asks of a tensor's data

Failure BadTable() {
  return Fail(EINVAL, "the file is damaged: it has a bad table; download or convert it again");
}

void Push(flatbuffers::FlatBufferBuilder& builder, ByteView bytes) {
  builder.PushBytes(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace

// A vtable has its own size, the table's, and then the offset of each field.
size_t TableCopier::Table::OffsetOf(uint32_t id) const {
  const size_t at = (size_t{id} + 2) * sizeof(uint16_t);
  return at < offsets.size() ? Load<uint16_t>(offsets.subspan(at)) : 0;
}

Result<ByteView> TableCopier::At(uint64_t position, uint64_t bytes) const {
  if (!RangeFits(position, bytes, file_.size())) return BadTable();
  return file_.subspan(position, bytes);
}

Result<TableCopier::Table> TableCopier::Open(const void* table) const {
  const int64_t position = static_cast<const std::byte*>(table) - file_.data();
  const int64_t vtable = position - Load<int32_t>(TRY(At(position, kWordBytes)));
  const auto [vtable_bytes, table_bytes] =
      Load<std::array<uint16_t, 2>>(TRY(At(vtable, kWordBytes)));
  if (position % kWordBytes != 0 || vtable_bytes % 2 != 0 ||
      std::min(vtable_bytes, table_bytes) < kWordBytes) {
    return BadTable();
  }
  return Table{static_cast<size_t>(position), TRY(At(vtable, vtable_bytes)),
               TRY(At(position, table_bytes))};
}

Result<uint64_t> TableCopier::NumberIn(const void* table, uint32_t id, size_t bytes) const {
  const Table source = TRY(Open(table));
  uint64_t number = 0;
  if (const size_t offset = source.OffsetOf(id); offset != 0) {
    if (offset < kWordBytes || !RangeFits(offset, bytes, source.fields.size())) return BadTable();
    std::memcpy(&number, &source.fields[offset], bytes);
  }
  return number;
}

Result<size_t> TableCopier::Follow(size_t position) const {
  const size_t target = position + Load<uint32_t>(TRY(At(position, kWordBytes)));
  TRY(At(target, kWordBytes));
  return target;
}

// The position in the file that a field leads to, or 0.
Result<size_t> TableCopier::Target(const void* table, uint32_t id) const {
  const Table source = TRY(Open(table));
  if (source.OffsetOf(id) == 0) return 0;
  TRY(NumberIn(table, id, kWordBytes));
  return Follow(source.position + source.OffsetOf(id));
}

Status TableCopier::CheckRoom(uint64_t bytes) const {
  constexpr uint64_t kSlackBytes = 256 << 20;
  const uint64_t limit = std::min(2 * file_.size() + kSlackBytes, kMaxTfliteBytes - kSlackBytes);
  if (builder_.GetSize() + bytes <= limit) return {};
  return Fail(EFBIG, "a part for the CPU would have more than {} bytes", limit);
}

Result<TableCopier::Place> TableCopier::AddList(ByteView items, size_t item_bytes) {
  TRY(CheckRoom(items.size()));
  if (!items.empty()) {
    builder_.PreAlign(items.size(), item_bytes == 1 ? kDataAlignment : kWidestNumberBytes);
    Push(builder_, items);
  }
  return builder_.PushElement(static_cast<uint32_t>(items.size() / item_bytes));
}

Result<TableCopier::Place> TableCopier::CopyTables(size_t list, Layout layout) {
  std::vector<flatbuffers::Offset<void>> tables;
  for (size_t i = 1; i <= Load<uint32_t>(file_.subspan(list)); ++i) {
    tables.emplace_back(TRY(CopyTable(&file_[TRY(Follow(list + i * kWordBytes))], layout)));
  }
  return builder_.CreateVector(tables).o;
}

Result<TableCopier::Place> TableCopier::CopyField(const void* table, uint32_t id, char kind) {
  const size_t target = TRY(Target(table, id));
  if (target == 0) return 0;
  if (kind == 'D') return CopyTables(target, "...I.I");
  if (kind == 'V') return CopyTables(target, "4");
  if (kind == 'I') {
    // The field before a union says which of its tables it holds.
    constexpr std::array<Layout, 4> kIndexLists{"", "4", "2", "1"};
    const uint64_t tag = TRY(NumberIn(table, id - 1, 1));
    if (tag >= kIndexLists.size()) return BadTable();
    return CopyTable(&file_[target], kIndexLists[tag]);
  }
  const size_t item_bytes = kind == 's' ? 1 : kind - '0';
  const ByteView items =
      TRY(At(target + kWordBytes, Load<uint32_t>(file_.subspan(target)) * item_bytes));
  if (kind != 's') return AddList(items, item_bytes);
  TRY(CheckRoom(items.size()));
  return builder_.CreateString(reinterpret_cast<const char*>(items.data()), items.size()).o;
}

Result<TableCopier::Place> TableCopier::CopyTable(const void* table, Layout layout) {
  if (table == nullptr) return 0;
  const Table source = TRY(Open(table));
  Bytes fields(source.fields.begin(), source.fields.end());
  const auto set = [&](size_t offset, uint32_t word) {
    std::memcpy(&fields[offset], &word, sizeof word);
  };
  std::vector<std::pair<size_t, Place>> children;
  for (uint32_t id = 0; id < layout.size(); ++id) {
    const size_t offset = source.OffsetOf(id);
    if (layout[id] == 'g') {
      const uint32_t number = TRY(number_graph_(TRY(NumberIn(table, id, kWordBytes))));
      if (offset == 0) return BadTable();
      set(offset, number);
    } else if (layout[id] != '.' && offset != 0) {
      children.emplace_back(offset, TRY(CopyField(table, id, layout[id])));
    }
  }
  TRY(CheckRoom(fields.size() + source.offsets.size()));
  // Numbers of 8 bytes stay aligned if the table keeps its position modulo 8. Places count from the
  // end of the new file, and the vtable goes directly before the table.
  builder_.PreAlign(fields.size() + source.position % kWidestNumberBytes, kWidestNumberBytes);
  const Place place = builder_.GetSize() + fields.size();
  set(0, source.offsets.size());
  for (const auto& [offset, child] : children) set(offset, place - offset - child);
  Push(builder_, fields);
  Push(builder_, source.offsets);
  return place;
}

}  // namespace trinity::model
