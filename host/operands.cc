#include "host/operands.h"

#include <atomic>

#include "base/log.h"
#include "host/c_values.h"

namespace trinity::host {
namespace {

using model::Side;
using model::TensorInfo;

const char* Noun(Side side) { return side == Side::kInput ? "input" : "output"; }

template <class T>
Result<T> Naming(Side side, size_t index, Result<T> result) {
  if (result) return result;
  return Fail(result.error().code, "{} {}: {}", Noun(side), index, result.error().reason);
}

Status CheckCount(const DeviceModel& model, Side side, uint32_t count, const char* member) {
  if (count == model.tensors(side).size()) return {};
  return Fail(EINVAL, "{} is {}, but the model has {} {}s", member, count,
              model.tensors(side).size(), Noun(side));
}

// NNStreamer asks for the model's layout, yet sizes its buffers as if that had no padding.
Result<Conversion> WithoutPadding(const TensorInfo& tensor, const tensor_data_info& format) {
  const bool may_pad = format.layout == DATA_LAYOUT_MODEL && tensor.layout == DATA_LAYOUT_TRIV2;
  return Conversion::Create(tensor, {may_pad ? DATA_LAYOUT_NHWC : format.layout, format.type});
}

Result<Conversion> ConversionForSize(const DeviceModel& model, const TensorInfo& tensor,
                                     const tensor_data_info& format, uint64_t size) {
  const Conversion conversion = TRY(Conversion::Create(tensor, format));
  // ONE gives the size of the tensor's whole segment.
  const bool whole_segment =
      conversion.IsPlainCopy() && size == model.meta().segment_size[tensor.segment];
  if (size == conversion.CallerSize() || whole_segment) return conversion;
  const Conversion dense = TRY(WithoutPadding(tensor, format));
  if (size == dense.CallerSize()) return dense;
  const auto [batch, height, width, channels] = tensor.dims;
  return Fail(EINVAL, "its buffer has {} bytes, but {}x{}x{}x{} of {} takes {}", size, batch,
              height, width, channels,
              model::TypeName(format.type == DATA_TYPE_MODEL ? tensor.type : format.type),
              conversion.CallerSize());
}

Result<Operand> Bind(const DeviceModel& model, const BufferPool& pool, const TensorInfo& tensor,
                     const tensor_data_info& format, const generic_buffer& buffer) {
  if (tensor.side == Side::kOutput && NumberOf(buffer.type) == BUFFER_FILE) {
    return Fail(EINVAL, "it cannot be a BUFFER_FILE");
  }
  const Conversion conversion = TRY(ConversionForSize(model, tensor, format, buffer.size));
  return Operand{conversion, TRY(pool.Resolve(buffer))};
}

Result<std::vector<Operand>> BindSide(const DeviceModel& model, const BufferPool& pool, Side side,
                                      const generic_buffers& buffers, const Formats& formats) {
  TRY(CheckCount(model, side, buffers.num_buffers, "num_buffers"));
  std::vector<Operand> operands;
  operands.reserve(buffers.num_buffers);
  for (size_t i = 0; i < buffers.num_buffers; ++i) {
    const TensorInfo& tensor = model.tensors(side)[i];
    operands.push_back(
        TRY(Naming(side, i, Bind(model, pool, tensor, formats[i], buffers.bufs[i]))));
  }
  return operands;
}

// A plain numeric type marks a caller that knows nothing of the device's padding.
Result<Conversion> ConversionForAllocating(const TensorInfo& tensor,
                                           const tensor_data_info& format) {
  const bool plain_type = format.type >= DATA_TYPE_INT8 && format.type != DATA_TYPE_MODEL;
  return plain_type ? WithoutPadding(tensor, format) : Conversion::Create(tensor, format);
}

// The stored bytes pass unchanged, which is seldom what was meant. NNStreamer declares uint8 for
// every tensor. This is logged as an error so that it shows by default.
void WarnOnceOfSign(const TensorInfo& tensor, size_t index, data_type declared) {
  const bool is_unsigned = tensor.type == DATA_TYPE_UINT8 || tensor.type == DATA_TYPE_QASYMM8;
  const bool differs = is_unsigned ? declared == DATA_TYPE_INT8
                                   : tensor.type == DATA_TYPE_INT8 && declared == DATA_TYPE_UINT8;
  static std::atomic_flag warned;
  if (!differs || warned.test_and_set()) return;
  log::Error(
      "{} {} is declared as {}, but the model has {}, and its bytes pass unconverted; declare the "
      "model's type, or compile an int8 model {} `--io qasymm8`, which makes it take and give "
      "uint8",
      Noun(tensor.side), index, model::TypeName(declared), model::TypeName(tensor.type),
      is_unsigned ? "without" : "with");
}

}  // namespace

Result<Formats> ParseFormats(const DeviceModel& model, Side side, const tensors_data_info* info,
                             const Formats& otherwise) {
  if (info == nullptr || info->num_info == 0) return otherwise;
  TRY(CheckCount(model, side, info->num_info, "num_info"));
  for (size_t i = 0; i < info->num_info; ++i) {
    TRY(Naming(side, i, Conversion::Create(model.tensors(side)[i], info->info[i])));
    WarnOnceOfSign(model.tensors(side)[i], i, info->info[i].type);
  }
  return Formats(info->info, info->info + info->num_info);
}

Result<std::vector<Operand>> BindInputs(const DeviceModel& model, const BufferPool& pool,
                                        const input_buffers& inputs, const Formats& formats) {
  return BindSide(model, pool, Side::kInput, inputs, formats);
}

Status BindOutputs(const DeviceModel& model, const BufferPool& pool, const output_buffers* outputs,
                   const Formats& formats, OutputOwner owner, Operands& operands) {
  std::vector<uint64_t> sizes;
  for (size_t i = 0; const TensorInfo& tensor : model.tensors(Side::kOutput)) {
    operands.outputs.push_back({TRY(ConversionForAllocating(tensor, formats[i++]))});
    sizes.push_back(operands.outputs.back().conversion.CallerSize());
  }
  if (outputs == nullptr || owner == OutputOwner::kLibrary) return {};
  if (owner == OutputOwner::kDetect && !DescribesBuffers(*outputs, sizes)) {
    log::Info("the library allocates the outputs, as their structure describes no buffers");
    return {};
  }
  auto bound = BindSide(model, pool, Side::kOutput, *outputs, formats);
  if (!bound && owner == OutputOwner::kDetect) {
    bound.error().reason +=
        "; to have outputs allocated, zero their structure or set NE_OUTPUT_BUFFERS=library";
  }
  operands.outputs = TRY(std::move(bound));
  operands.given_outputs = *outputs;
  return {};
}

}  // namespace trinity::host
