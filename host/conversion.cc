#include "host/conversion.h"

#include <algorithm>
#include <cmath>

#include "host/c_values.h"

namespace trinity::host {
namespace {

using model::ElementSize;
using model::TensorInfo;

uint32_t GroupIn(data_layout layout, TensorInfo tensor) {
  tensor.layout = layout;
  return layout == DATA_LAYOUT_NCHW ? 1 : model::ChannelGroup(tensor);
}

Encoding EncodingOf(const TensorInfo& tensor) {
  if (!IsInteger(tensor.type) || !(tensor.scale > 0)) return {tensor.type};
  return {tensor.type, tensor.scale, tensor.type == DATA_TYPE_QSYMM16 ? 0 : tensor.zero_point};
}

Result<std::optional<Encoding>> CallerEncoding(const TensorInfo& tensor, data_type type) {
  if (type == DATA_TYPE_MODEL || PlainType(type) == PlainType(tensor.type)) return std::nullopt;
  if (ElementSize(type) == 1 && ElementSize(tensor.type) == 1) {
    const Encoding stored = EncodingOf(tensor);
    const int32_t shift = type == DATA_TYPE_INT8 ? -128 : 128;
    return Encoding{type, stored.scale, std::clamp(stored.zero_point, -128, 255) + shift};
  }
  if (type <= DATA_TYPE_QSYMM16) {
    return Fail(EINVAL,
                "the model's type is {}, so there is no scale for {}; use DATA_TYPE_MODEL or a "
                "plain type such as DATA_TYPE_FLOAT32",
                model::TypeName(tensor.type), model::TypeName(type));
  }
  return Encoding{type};
}

}  // namespace

Result<Conversion> Conversion::Create(const TensorInfo& tensor, const tensor_data_info& info) {
  if (NumberOf(info.layout) > DATA_LAYOUT_MODEL) {
    return Fail(EINVAL, "{} is not a data_layout", NumberOf(info.layout));
  }
  if (NumberOf(info.type) > DATA_TYPE_MODEL) {
    return Fail(EINVAL, "{} is not a data_type", NumberOf(info.type));
  }
  const bool as_model = info.layout == DATA_LAYOUT_MODEL || info.layout == DATA_LAYOUT_NONE;
  if (info.layout == DATA_LAYOUT_TRIV && tensor.layout != DATA_LAYOUT_TRIV) {
    return Fail(EINVAL, "DATA_LAYOUT_TRIV is the older chip's; use DATA_LAYOUT_TRIV2");
  }
  Conversion conversion;
  conversion.tensor_ = tensor;
  conversion.model_group_ = GroupIn(tensor.layout, tensor);
  conversion.caller_group_ = as_model ? conversion.model_group_ : GroupIn(info.layout, tensor);
  conversion.encoding_ = TRY(CallerEncoding(tensor, info.type));
  return conversion;
}

Status CheckDeclaredType(const TensorInfo& tensor, data_type type) {
  const std::optional<Encoding> caller = TRY(CallerEncoding(tensor, type));
  const bool moves_by_128 = ElementSize(type) == 1 && ElementSize(tensor.type) == 1;
  if (!caller || !IsInteger(type) || moves_by_128) return {};
  const Encoding stored = EncodingOf(tensor);
  const bool is_whole = IsInteger(stored.type) && std::trunc(stored.scale) == stored.scale;
  const bool fits = Holds(*caller, stored) || (tensor.side == model::Side::kInput &&
                                               stored.scale == 1 && Holds(stored, *caller));
  if (is_whole && fits) return {};
  const std::string_view own_type = model::TypeName(PlainType(tensor.type));
  const bool is_quantized = IsInteger(tensor.type) && tensor.scale > 0;
  return Fail(EINVAL, "it is declared as {}, which cannot hold its values; declare {}",
              model::TypeName(type),
              is_quantized
                  ? fmt::format("float32 for the real values, or {} for the stored ones", own_type)
                  : std::string(own_type));
}

uint64_t Conversion::SizeWithGroup(uint32_t group, data_type type) const {
  const auto [batch, height, width, channels] = tensor_.dims;
  return RoundUp(channels, group) * batch * height * width * ElementSize(type);
}

uint64_t Conversion::CallerSize() const {
  return SizeWithGroup(caller_group_, encoding_ ? encoding_->type : tensor_.type);
}

void Conversion::ToModel(ByteView caller, MutableByteView stored) const {
  caller = caller.first(CallerSize());
  if (!encoding_) {
    Regroup(caller_group_, caller, model_group_, stored);
  } else if (caller_group_ == model_group_) {
    ConvertElements(*encoding_, caller, EncodingOf(tensor_), stored);
  } else {
    Bytes converted(SizeWithGroup(caller_group_, tensor_.type));
    ConvertElements(*encoding_, caller, EncodingOf(tensor_), converted);
    Regroup(caller_group_, converted, model_group_, stored);
  }
}

void Conversion::FromModel(ByteView stored, MutableByteView caller) const {
  stored = stored.first(model::StoredSize(tensor_));
  if (!encoding_) {
    Regroup(model_group_, stored, caller_group_, caller);
  } else if (caller_group_ == model_group_) {
    ConvertElements(EncodingOf(tensor_), stored, *encoding_, caller);
  } else {
    Bytes regrouped(SizeWithGroup(caller_group_, tensor_.type));
    Regroup(model_group_, stored, caller_group_, regrouped);
    ConvertElements(EncodingOf(tensor_), regrouped, *encoding_, caller);
  }
}

std::string Conversion::DescribeSaturation(ByteView caller) const {
  return encoding_ ? host::DescribeSaturation(caller.first(CallerSize()), encoding_->type, tensor_)
                   : "";
}

std::string DescribeSaturation(ByteView elements, data_type type, const TensorInfo& tensor) {
  const bool real = type == DATA_TYPE_FLOAT32 || type == DATA_TYPE_FLOAT64;
  if (!real || !IsInteger(tensor.type)) return "";
  const auto [lowest, highest] = RangeOf(EncodingOf(tensor));
  // A value at the very end of the range may round past it.
  const double slack = (highest - lowest) * 2 / 255;
  const uint64_t outside = CountOutside({type}, elements, lowest - slack, highest + slack);
  const uint64_t percent = 100 * outside / model::ElementCount(tensor);
  if (percent < 10) return "";
  return fmt::format("{}% of its values lie outside the input's range of {:.4g} to {:.4g}", percent,
                     lowest, highest);
}

void Conversion::Regroup(uint32_t from_group, ByteView from, uint32_t to_group,
                         MutableByteView to) const {
  const uint64_t to_size = SizeWithGroup(to_group, tensor_.type);
  if (from_group == to_group) {
    std::memcpy(to.data(), from.data(), to_size);
    return;
  }
  const size_t pixels = size_t{tensor_.dims[1]} * tensor_.dims[2];
  const size_t channels = tensor_.dims[3];
  const size_t element = ElementSize(tensor_.type);
  if (channels % to_group != 0) std::memset(to.data(), 0, to_size);

  const auto first_pixel_at = [&](size_t group, size_t item, size_t channel) {
    const size_t plane = (item * DivideRoundingUp(channels, group)) + (channel / group);
    return ((plane * pixels * group) + (channel % group)) * element;
  };
  for (size_t item = 0; item < tensor_.dims[0]; ++item) {
    // A run is as many channels as lie side by side in both layouts.
    for (size_t channel = 0, run = 0; channel < channels; channel += run) {
      run = std::min({from_group - (channel % from_group), to_group - (channel % to_group),
                      channels - channel});
      const std::byte* source = &from[first_pixel_at(from_group, item, channel)];
      std::byte* target = &to[first_pixel_at(to_group, item, channel)];
      for (size_t pixel = 0; pixel < pixels; ++pixel) {
        std::memcpy(target + (pixel * to_group * element), source + (pixel * from_group * element),
                    run * element);
      }
    }
  }
}

}  // namespace trinity::host
