#include "host/operands.h"

#include "base/log.h"
#include "host/c_values.h"
#include "host/checks.h"
#include "host/dma_bufs.h"
#include "host/output_ownership.h"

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

// Whether the tensor's dense bytes are just the start of its stored ones.
bool PaddingOnlyTrails(const TensorInfo& tensor) {
  return model::ElementCount(tensor) == tensor.dims[3] ||
         (tensor.layout != DATA_LAYOUT_NCHW && tensor.dims[3] == model::ChannelGroup(tensor));
}

Failure WrongSize(const TensorInfo& tensor, data_type type, uint64_t size, uint64_t right_size,
                  std::string_view advice = "") {
  const auto [batch, height, width, channels] = tensor.dims;
  return Fail(EINVAL, "its buffer has {} bytes, but {}x{}x{}x{} of {} takes {}{}", size, batch,
              height, width, channels,
              model::TypeName(type == DATA_TYPE_MODEL ? tensor.type : type), right_size, advice);
}

// The layout of a buffer of `size` bytes. NNStreamer declares DATA_LAYOUT_MODEL and ONE declares
// nothing, and both mean NHWC, also where the TRIV2 layout has the same size.
Result<data_layout> LayoutForSize(const TensorInfo& tensor, const tensor_data_info& format,
                                  uint64_t size) {
  if (format.layout != DATA_LAYOUT_NONE && format.layout != DATA_LAYOUT_MODEL) return format.layout;
  const uint64_t dense =
      TRY(Conversion::Create(tensor, {DATA_LAYOUT_NHWC, format.type})).CallerSize();
  const uint64_t padded = TRY(Conversion::Create(tensor, format)).CallerSize();
  if (size <= dense) return DATA_LAYOUT_NHWC;
  const bool asks_for_model = format.layout == DATA_LAYOUT_MODEL;
  if (asks_for_model && size == padded) return DATA_LAYOUT_MODEL;
  if (PaddingOnlyTrails(tensor) || (!asks_for_model && size != padded)) return DATA_LAYOUT_NHWC;
  return WrongSize(tensor, format.type, size, dense,
                   "; for a larger buffer declare DATA_LAYOUT_NHWC or DATA_LAYOUT_TRIV2");
}

Result<Conversion> ConversionForSize(const DeviceModel& model, const TensorInfo& tensor,
                                     const tensor_data_info& format, uint64_t size) {
  const data_layout layout = TRY(LayoutForSize(tensor, format, size));
  const Conversion conversion = TRY(Conversion::Create(tensor, {layout, format.type}));
  const uint64_t needed = conversion.CallerSize();
  if (size == needed) return conversion;
  const bool has_stored_type = format.type == DATA_TYPE_MODEL ||
                               model::ElementSize(format.type) == model::ElementSize(tensor.type);
  // ONE gives the size of the tensor's whole segment.
  if (size > needed && has_stored_type && size == model.meta().segment_size[tensor.segment]) {
    return conversion;
  }
  if (format.type == DATA_TYPE_MODEL && size > needed &&
      size == model::ElementCount(tensor) * sizeof(float)) {
    return WrongSize(tensor, format.type, size, needed,
                     "; that is the size for floats, so declare the type that you mean");
  }
  if (size > needed && tensor.side == Side::kOutput) return conversion;
  return WrongSize(tensor, format.type, size, needed);
}

Result<Operand> Bind(const DeviceModel& model, const BufferPool& pool, const TensorInfo& tensor,
                     const tensor_data_info& format, const generic_buffer& buffer) {
  if (tensor.side == Side::kOutput && NumberOf(buffer.type) == BUFFER_FILE) {
    return Fail(EINVAL, "it cannot be a BUFFER_FILE");
  }
  if (tensor.side == Side::kOutput && NumberOf(buffer.type) == BUFFER_DMABUF &&
      IsReadOnlyDmaBuf(buffer.dmabuf)) {
    return Fail(EINVAL, "it cannot be a read-only dma-buf; export it with O_RDWR");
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

// NNStreamer declares DATA_LAYOUT_MODEL with a plain type, and expects no padding.
Result<Conversion> ConversionForAllocating(const TensorInfo& tensor,
                                           const tensor_data_info& format) {
  const bool plain_type = format.type >= DATA_TYPE_INT8 && format.type != DATA_TYPE_MODEL;
  if (plain_type && format.layout == DATA_LAYOUT_MODEL) {
    return Conversion::Create(tensor, {DATA_LAYOUT_NHWC, format.type});
  }
  const uint64_t size = TRY(DeclaredSize(tensor, format));
  return Conversion::Create(tensor, {TRY(LayoutForSize(tensor, format, size)), format.type});
}

void ReportIgnored(const DeviceModel& model, const output_buffers& outputs) {
  const size_t count = model.tensors(Side::kOutput).size();
  ReportMistake(
      *model.node(),
      {.kind = TRINITY_EMUL_IGNORED_OUTPUT,
       .subject = fmt::format("model {}", model.library_id()),
       .message = fmt::format(
           "The results go to new buffers, and not to those that the structure describes, as {}.",
           outputs.num_buffers == count
               ? "one of those has no memory"
               : fmt::format("num_buffers is {} and not {}", outputs.num_buffers, count)),
       .advice = "set num_buffers, and each entry's type, address and size. To have outputs "
                 "allocated, zero the whole structure."});
}

}  // namespace

Result<uint64_t> DeclaredSize(const TensorInfo& tensor, const tensor_data_info& format) {
  const data_layout layout = format.layout == DATA_LAYOUT_NONE ? DATA_LAYOUT_NHWC : format.layout;
  return TRY(Conversion::Create(tensor, {layout, format.type})).CallerSize();
}

Result<Formats> ParseFormats(const DeviceModel& model, Side side, const tensors_data_info* info,
                             const Formats& otherwise) {
  if (info == nullptr || info->num_info == 0) return otherwise;
  TRY(CheckCount(model, side, info->num_info, "num_info"));
  for (size_t i = 0; i < info->num_info; ++i) {
    TRY(Naming(side, i, Conversion::Create(model.tensors(side)[i], info->info[i])));
    TRY(Naming(side, i, CheckDeclaredType(model.tensors(side)[i], info->info[i].type)));
  }
  return Formats(info->info, info->info + info->num_info);
}

Result<std::vector<Operand>> BindInputs(const DeviceModel& model, const BufferPool& pool,
                                        const input_buffers& inputs, const Formats& formats) {
  return BindSide(model, pool, Side::kInput, inputs, formats);
}

Status BindOutputs(const DeviceModel& model, const BufferPool& pool, const output_buffers* outputs,
                   const Formats& formats, Operands& operands) {
  std::vector<uint64_t> sizes;
  for (size_t i = 0; const TensorInfo& tensor : model.tensors(Side::kOutput)) {
    operands.outputs.push_back({TRY(ConversionForAllocating(tensor, formats[i++]))});
    sizes.push_back(operands.outputs.back().conversion.CallerSize());
  }
  if (outputs == nullptr) return {};
  if (!TRY(DescribesBuffers(*outputs, sizes))) {
    log::Info("the library allocates the outputs, as their structure describes no buffers");
    if (HasChecks(*model.node()) && SeemsFilledIn(*outputs, sizes)) ReportIgnored(model, *outputs);
    return {};
  }
  auto bound = BindSide(model, pool, Side::kOutput, *outputs, formats);
  if (!bound) bound.error().reason += "; to have outputs allocated, zero their structure";
  operands.outputs = TRY(std::move(bound));
  operands.given_outputs = *outputs;
  return {};
}

}  // namespace trinity::host
