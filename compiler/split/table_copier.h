// Copies a table from one FlatBuffer to another without knowing what its numbers mean. Numbers lie
// in the table itself, and move with it. Only the fields that lead elsewhere have to be known.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity::model {

// A layout has a character for each field, in order. Fields past its end are numbers.
//
//   .      a number                  s   a text
//   1 2 4 8  a list of numbers of that many bytes
//   g      the index of a subgraph   D   the list of a sparse tensor's dimensions
//   I      a union of index lists    V   the list of a variant tensor's types
using Layout = std::string_view;

class TableCopier {
 public:
  // A place in the new file. 0 stands for something that is absent.
  using Place = flatbuffers::uoffset_t;
  using GraphNumbering = std::function<Result<uint32_t>(uint32_t source_index)>;

  TableCopier(ByteView file, flatbuffers::FlatBufferBuilder& builder, GraphNumbering number_graph)
      : file_(file), builder_(builder), number_graph_(std::move(number_graph)) {}

  // `table` points into the file, or is null. These check all that they read, and fail with EINVAL.
  Result<Place> CopyTable(const void* table, Layout layout);
  // Copies what one field leads to. `kind` is a character of a layout.
  Result<Place> CopyField(const void* table, uint32_t id, char kind);
  // A field of that many bytes, or 0 if it is absent.
  Result<uint64_t> NumberIn(const void* table, uint32_t id, size_t bytes) const;

  // Fails with EFBIG if the new file would be out of all proportion, as shared lists can make it.
  Result<Place> AddList(ByteView items, size_t item_bytes);

 private:
  struct Table {
    size_t position;
    ByteView offsets;  // the vtable
    ByteView fields;

    // Where a field starts in `fields`, or 0 if it is absent.
    size_t OffsetOf(uint32_t id) const;
  };

  Result<ByteView> At(uint64_t position, uint64_t bytes) const;
  Result<Table> Open(const void* table) const;
  Result<size_t> Follow(size_t position) const;
  Result<size_t> Target(const void* table, uint32_t id) const;
  Result<Place> CopyTables(size_t list, Layout layout);
  Status CheckRoom(uint64_t bytes) const;

  ByteView file_;
  flatbuffers::FlatBufferBuilder& builder_;
  GraphNumbering number_graph_;
};

}  // namespace trinity::model
