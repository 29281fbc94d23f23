#include "model/layer_table.h"

namespace trinity::model {
namespace {

struct TableHeader {
  uint32_t total_size;  // with this header
  uint32_t layer_bytes;
  uint32_t origin_bytes;
  uint32_t layer_count;
  uint32_t origin_count;
};

// Both tables are runs of entries: this, and then `count` items.
struct EntryHeader {
  uint32_t id;
  uint32_t count;
};

struct Entry {
  uint32_t id;
  ByteView items;
};

void Append(Bytes& bytes, ByteView more) { bytes.insert(bytes.end(), more.begin(), more.end()); }

template <class Item>
void AppendEntry(Bytes& bytes, uint32_t id, std::span<const Item> items) {
  Append(bytes, BytesOf(EntryHeader{id, static_cast<uint32_t>(items.size())}));
  Append(bytes, std::as_bytes(items));
}

Result<Entry> TakeEntry(ByteView& table, uint64_t item_size) {
  if (table.size() >= sizeof(EntryHeader)) {
    const auto header = Load<EntryHeader>(table);
    const uint64_t size = header.count * item_size;
    if (RangeFits(sizeof header, size, table.size())) {
      const Entry entry{header.id, table.subspan(sizeof header, size)};
      table = table.subspan(sizeof header + size);
      return entry;
    }
  }
  return Fail(EINVAL, "an entry runs past the end of the model's layer table");
}

}  // namespace

Bytes EncodeLayerTable(const LayerTable& table) {
  Bytes bytes(sizeof(TableHeader));
  for (const auto& [id, name] : table.layers) {
    AppendEntry(bytes, id, std::span(name.c_str(), name.size() + 1));
  }
  const size_t layers_end = bytes.size();
  for (const auto& [instruction, layer_ids] : table.origins) {
    AppendEntry(bytes, instruction, std::span(layer_ids));
  }
  const TableHeader header{.total_size = static_cast<uint32_t>(bytes.size()),
                           .layer_bytes = static_cast<uint32_t>(layers_end - sizeof(TableHeader)),
                           .origin_bytes = static_cast<uint32_t>(bytes.size() - layers_end),
                           .layer_count = static_cast<uint32_t>(table.layers.size()),
                           .origin_count = static_cast<uint32_t>(table.origins.size())};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

Result<LayerTable> DecodeLayerTable(ByteView extended_metadata) {
  if (extended_metadata.size() < sizeof(TableHeader)) {
    return Fail(EINVAL, "the model has no layer table");
  }
  const auto header = Load<TableHeader>(extended_metadata);
  const ByteView body = extended_metadata.subspan(sizeof header);
  if (!RangeFits(header.layer_bytes, header.origin_bytes, body.size())) {
    return Fail(EINVAL, "the model's layer table is longer than its extended metadata");
  }
  ByteView layers = body.first(header.layer_bytes);
  ByteView origins = body.subspan(header.layer_bytes, header.origin_bytes);

  LayerTable table;
  for (uint32_t i = 0; i < header.layer_count; ++i) {
    const Entry entry = TRY(TakeEntry(layers, 1));
    std::string name(AsText(entry.items));
    name.resize(std::strlen(name.c_str()));
    table.layers.push_back({entry.id, std::move(name)});
  }
  for (uint32_t i = 0; i < header.origin_count; ++i) {
    const Entry entry = TRY(TakeEntry(origins, sizeof(uint32_t)));
    std::vector<uint32_t> ids(entry.items.size() / sizeof(uint32_t));
    for (size_t k = 0; k < ids.size(); ++k) {
      ids[k] = Load<uint32_t>(entry.items.subspan(k * sizeof(uint32_t)));
    }
    table.origins.push_back({entry.id, std::move(ids)});
  }
  return table;
}

}  // namespace trinity::model
