// Conversion between a tensor as the application holds it and as the model does.
#pragma once

#include <optional>

#include "host/element_types.h"
#include "model/tvn.h"

namespace trinity::host {

// Fails with EINVAL, naming the type to declare, if `type` is an integer type that cannot hold the
// tensor's real values. Conversion would round and saturate them.
Status CheckDeclaredType(const model::TensorInfo& tensor, data_type type);

// Empty unless the elements are floats, of which a tenth or more lie outside what the tensor can
// hold.
std::string DescribeSaturation(ByteView elements, data_type type, const model::TensorInfo& tensor);

class Conversion {
 public:
  // Fails with EINVAL if `info` is unknown, or cannot describe this tensor.
  static Result<Conversion> Create(const model::TensorInfo& tensor, const tensor_data_info& info);

  const model::TensorInfo& tensor() const { return tensor_; }
  uint64_t CallerSize() const;
  bool IsPlainCopy() const { return !encoding_ && caller_group_ == model_group_; }

  // `caller` has at least CallerSize() bytes, and `stored` at least the tensor's StoredSize.
  void ToModel(ByteView caller, MutableByteView stored) const;
  void FromModel(ByteView stored, MutableByteView caller) const;

  // As the function above, for what the caller gives.
  std::string DescribeSaturation(ByteView caller) const;

 private:
  Conversion() = default;
  uint64_t SizeWithGroup(uint32_t group, data_type type) const;
  void Regroup(uint32_t from_group, ByteView from, uint32_t to_group, MutableByteView to) const;

  model::TensorInfo tensor_;
  // Every layout stores a batch item as planes of H x W x G, for groups of G channels. G is the
  // number of channels in NHWC, 1 in NCHW, and fixed by the hardware in TRIV2.
  uint32_t model_group_ = 1;
  uint32_t caller_group_ = 1;
  std::optional<Encoding> encoding_;  // the caller's, unless the bytes are the model's
};

}  // namespace trinity::host
