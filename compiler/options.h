// An operator's table of options. Fields go by their ids in TensorFlow Lite's schema, so that what
// each one means is written down once, beside the operator that reads it.
#pragma once

#include "compiler/tensor.h"

namespace trinity::model {

class Options {
 public:
  Options() = default;
  // The table at `position` has been verified, but its fields have not.
  Options(uint8_t tag, ByteView file, size_t position);

  // Which of the schema's tables this is.
  uint8_t tag() const { return tag_; }
  // One more than the highest id that is present, or 0.
  size_t extent() const;
  // Whether each field starts inside the file.
  bool IsSound() const;

  int32_t Int(size_t id, int32_t fallback = 0) const { return Scalar(id, fallback); }
  float Real(size_t id) const { return Scalar(id, 0.0F); }
  int8_t Enum(size_t id) const { return Scalar<int8_t>(id, 0); }
  bool Flag(size_t id, bool fallback = false) const {
    return Scalar<uint8_t>(id, fallback ? 1 : 0) != 0;
  }
  // A list of int32 that is no longer than a shape.
  Result<Dims> Ints(size_t id) const;
  Result<std::string_view> Text(size_t id) const;

 private:
  // From the field to the end of the file, or empty if the field is absent.
  ByteView Field(size_t id) const;
  uint16_t OffsetOf(size_t id) const;
  Result<ByteView> Items(size_t id, size_t item_size) const;

  template <class T>
  T Scalar(size_t id, T fallback) const {
    const ByteView field = Field(id);
    return field.size() < sizeof(T) ? fallback : Load<T>(field);
  }

  uint8_t tag_ = 0;
  ByteView table_;    // to the end of the file
  ByteView offsets_;  // a uint16 for each id, which is 0 if the field is absent
};

}  // namespace trinity::model
