#include "model/layer_table.h"

#include <algorithm>
#include <cmath>

namespace trinity::model {
namespace {

struct TableHeader {
  uint32_t total_size;  // with this header
  uint32_t layer_bytes;
  uint32_t origin_bytes;
  uint32_t layer_count;
  uint32_t origin_count;
};

// This is followed by one entry, with the number of operators as its id and the outputs as its
// text, and then by an entry for each operator. The last character is the version.
constexpr std::string_view kBeyondChipMark = "OFFCHIP1";

// This comes next, and is followed by an entry whose id is the number of edges. Each edge then has
// an entry for its name, whose id is 1 for a bool, and one for its shape.
constexpr std::string_view kEdgesMark = "EDGENAM1";

// This comes last, if any edge has a meaning. Each edge then has three entries: its pixel range,
// its quantizer if any, and its labels. Each label ends with a NUL, and their entry's id is 1 if
// they name values.
constexpr std::string_view kMeaningsMark = "MEANING1";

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

void AppendText(Bytes& bytes, uint32_t id, const std::string& text) {
  AppendEntry(bytes, id, std::span(text.c_str(), text.size() + 1));
}

Result<LayerTable::Layer> TakeText(ByteView& table) {
  const Entry entry = TRY(TakeEntry(table, 1));
  const std::string_view text = AsText(entry.items);
  return LayerTable::Layer{entry.id, std::string(text.substr(0, text.find('\0')))};
}

Result<LayerTable::BeyondChip> TakeBeyondChip(ByteView& rest) {
  LayerTable::BeyondChip beyond;
  if (!AsText(rest).starts_with(kBeyondChipMark)) return beyond;
  rest = rest.subspan(kBeyondChipMark.size());
  const auto [count, outputs] = TRY(TakeText(rest));
  for (uint32_t i = 0; i < count; ++i) beyond.operators.push_back(TRY(TakeText(rest)));
  if (count > 0) beyond.outputs = outputs;
  return beyond;
}

template <class Item>
std::vector<Item> ItemsOf(const Entry& entry) {
  std::vector<Item> items(entry.items.size() / sizeof(Item));
  for (size_t i = 0; i < items.size(); ++i) {
    items[i] = Load<Item>(entry.items.subspan(i * sizeof(Item)));
  }
  return items;
}

Result<std::vector<LayerTable::Edge>> TakeEdges(ByteView& rest) {
  std::vector<LayerTable::Edge> edges;
  if (!AsText(rest).starts_with(kEdgesMark)) return edges;
  rest = rest.subspan(kEdgesMark.size());
  for (const uint32_t count = TRY(TakeText(rest)).id; edges.size() < count;) {
    auto [is_bool, name] = TRY(TakeText(rest));
    const Entry shape = TRY(TakeEntry(rest, sizeof(uint32_t)));
    edges.push_back({std::move(name), ItemsOf<uint32_t>(shape), is_bool == 1});
  }
  return edges;
}

void AppendMeaning(Bytes& bytes, const LayerTable::Meaning& meaning) {
  AppendEntry(bytes, 0, std::span(meaning.pixel_range));
  std::span<const LayerTable::Quantizer> quantizers;
  if (meaning.quantizer) quantizers = {&*meaning.quantizer, 1};
  AppendEntry(bytes, 0, quantizers);
  std::string labels;
  for (const std::string& label : meaning.labels) labels += label + '\0';
  AppendEntry(bytes, meaning.labels_name_values ? 1 : 0, std::span<const char>(labels));
}

Result<LayerTable::Meaning> TakeMeaning(ByteView& rest) {
  using PixelEnds = LayerTable::PixelEnds;
  using Quantizer = LayerTable::Quantizer;
  const Entry range = TRY(TakeEntry(rest, sizeof(PixelEnds)));
  const Entry quantizer = TRY(TakeEntry(rest, sizeof(Quantizer)));
  const Entry labels = TRY(TakeEntry(rest, 1));
  LayerTable::Meaning meaning{.pixel_range = ItemsOf<PixelEnds>(range),
                              .labels_name_values = labels.id == 1};
  const auto is_finite = [](PixelEnds ends) { return std::isfinite(ends.white - ends.black); };
  if (!std::ranges::all_of(meaning.pixel_range, is_finite)) {
    return Fail(EINVAL, "a pixel range in the model's layer table is not finite");
  }
  if (!quantizer.items.empty()) {
    meaning.quantizer = Load<Quantizer>(quantizer.items);
    if (!std::isfinite(meaning.quantizer->scale)) {
      return Fail(EINVAL, "a scale in the model's layer table is not finite");
    }
  }
  for (std::string_view text = AsText(labels.items); !text.empty();) {
    const std::string& label = meaning.labels.emplace_back(text.substr(0, text.find('\0')));
    text.remove_prefix(std::min(label.size() + 1, text.size()));
  }
  return meaning;
}

}  // namespace

Bytes EncodeLayerTable(const LayerTable& table) {
  Bytes bytes(sizeof(TableHeader));
  for (const auto& [id, name] : table.layers) AppendText(bytes, id, name);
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
  if (const auto& [operators, outputs] = table.beyond_chip; !operators.empty()) {
    Append(bytes, TextBytes(kBeyondChipMark));
    AppendText(bytes, operators.size(), outputs);
    for (const auto& [id, name] : operators) AppendText(bytes, id, name);
  }
  if (!table.edges.empty()) {
    Append(bytes, TextBytes(kEdgesMark));
    AppendText(bytes, table.edges.size(), "");
    for (const auto& [name, shape, is_bool, meaning] : table.edges) {
      AppendText(bytes, is_bool ? 1 : 0, name);
      AppendEntry(bytes, 0, std::span(shape));
    }
  }
  const auto has_meaning = [](const auto& edge) { return edge.meaning != LayerTable::Meaning(); };
  if (std::ranges::any_of(table.edges, has_meaning)) {
    Append(bytes, TextBytes(kMeaningsMark));
    for (const LayerTable::Edge& edge : table.edges) AppendMeaning(bytes, edge.meaning);
  }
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
  for (uint32_t i = 0; i < header.layer_count; ++i) table.layers.push_back(TRY(TakeText(layers)));
  for (uint32_t i = 0; i < header.origin_count; ++i) {
    const Entry entry = TRY(TakeEntry(origins, sizeof(uint32_t)));
    table.origins.push_back({entry.id, ItemsOf<uint32_t>(entry)});
  }
  ByteView rest = body.subspan(header.layer_bytes).subspan(header.origin_bytes);
  table.beyond_chip = TRY(TakeBeyondChip(rest));
  table.edges = TRY(TakeEdges(rest));
  if (AsText(rest).starts_with(kMeaningsMark)) {
    rest = rest.subspan(kMeaningsMark.size());
    for (LayerTable::Edge& edge : table.edges) edge.meaning = TRY(TakeMeaning(rest));
  }
  return table;
}

}  // namespace trinity::model
