// The fields of a verified file as the graph's own types. An absent list counts as an empty one.
#pragma once

#include <schema_generated.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "compiler/tensor.h"

namespace trinity::model::tflite {

inline constexpr size_t kMaxNameBytes = 1024;

template <class T>
using List = const flatbuffers::Vector<T>*;

template <class T>
size_t Count(List<T> list) {
  return list != nullptr ? list->size() : 0;
}

template <class T>
ByteView BytesIn(List<T> list) {
  if (list == nullptr) return {};
  return {reinterpret_cast<const std::byte*>(list->Data()), list->size() * sizeof(T)};
}

inline std::string_view NameIn(const flatbuffers::String* text) {
  return AsText(BytesIn<char>(text)).substr(0, kMaxNameBytes);
}

// Of a list longer than any rank, it keeps just enough to show that.
inline Dims DimsIn(List<int32_t> list) {
  Dims dims(std::min(Count(list), kMaxRank + 1));
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = list->Get(i);
  return dims;
}

inline ElementType TypeOf(schema::Type type) {
  using enum ElementType;
  // In the order of schema::Type.
  constexpr std::array kTypes{kFloat32, kFloat16,    kInt32,  kUint8,     kInt64,
                              kString,  kBool,       kInt16,  kComplex64, kInt8,
                              kFloat64, kComplex128, kUint64, kResource,  kVariant,
                              kUint32,  kUint16,     kInt4,   kBfloat16};
  const auto index = static_cast<uint8_t>(type);
  return index < kTypes.size() ? kTypes[index] : kUnknown;
}

}  // namespace trinity::model::tflite
