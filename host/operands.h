// An application's buffers, checked against a model's tensors.
#pragma once

#include "host/conversion.h"
#include "host/device_model.h"

namespace trinity::host {

struct Operand {
  Conversion conversion;
  Region region;  // empty for an output that the library allocates
};

struct Operands {
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  // The application's description of its outputs, or none if the library allocates them.
  std::optional<output_buffers> given_outputs;
};

// One tensor_data_info for each tensor of a side.
using Formats = std::vector<tensor_data_info>;

// What holds until the application declares something.
inline constexpr tensor_data_info kUndeclared{DATA_LAYOUT_NONE, DATA_TYPE_MODEL};

// The bytes that a buffer needs for the tensor in that format.
Result<uint64_t> DeclaredSize(const model::TensorInfo& tensor, const tensor_data_info& format);

// Checks `info` against the model's tensors. If it is null or empty, the result is `otherwise`.
Result<Formats> ParseFormats(const DeviceModel& model, model::Side side,
                             const tensors_data_info* info, const Formats& otherwise);

// Errors name the tensor at fault.
Result<std::vector<Operand>> BindInputs(const DeviceModel& model, const BufferPool& pool,
                                        const input_buffers& inputs, const Formats& formats);

// Fills in the outputs of `operands`. Null `outputs` leaves their allocation to the library.
Status BindOutputs(const DeviceModel& model, const BufferPool& pool, const output_buffers* outputs,
                   const Formats& formats, Operands& operands);

}  // namespace trinity::host
