#include "model/opcode.h"

namespace trinity::model {

const char* OpcodeName(Opcode opcode) {
  switch (opcode) {
    case Opcode::kRescale:
      return "RESCALE_I8";
    case Opcode::kRelu:
      return "RELUN_I8";
    case Opcode::kPrelu:
      return "PRELU_I8";
    case Opcode::kAdd:
      return "ADD_I8";
    case Opcode::kReduceMean:
      return "REDUCE_MEAN_I8";
    case Opcode::kMaxPool:
      return "MAX_POOL_I8";
    case Opcode::kAveragePool:
      return "AVG_POOL_I8";
    case Opcode::kConvolution:
      return "CONV_I8";
    case Opcode::kTransposedConvolution:
      return "TCONV_I8";
    case Opcode::kMultiply:
      return "MUL_I8";
    case Opcode::kDepthwise:
      return "DCONV_I8";
    case Opcode::kArgMax:
      return "ARGMAX_I8";
    case Opcode::kReshape:
      return "RESHAPE_I8";
    case Opcode::kTranspose:
      return "TRANSPOSE_I8";
    case Opcode::kConcatenate:
      return "CONCAT_I8";
    case Opcode::kPad:
      return "PAD_I8";
    case Opcode::kStridedSlice:
      return "STRIDED_SLICE_I8";
    case Opcode::kConvertFormat:
      return "CONVERT_FORMAT_I8";
    case Opcode::kSigmoid:
      return "SIGMOID_I8";
    case Opcode::kTanh:
      return "TANH_I8";
    case Opcode::kRsqrt:
      return "RSQRT_I8";
    case Opcode::kSoftmax:
      return "SOFTMAX_I8";
    case Opcode::kGreater:
      return "GREATER_I8";
    case Opcode::kPower:
      return "POW_I8";
    case Opcode::kBatchToSpace:
      return "BATCH_TO_SPACE_I8";
    case Opcode::kSpaceToBatch:
      return "SPACE_TO_BATCH_I8";
    case Opcode::kDepthToSpace:
      return "DEPTH_TO_SPACE_I8";
    case Opcode::kSpaceToDepth:
      return "SPACE_TO_DEPTH_I8";
    case Opcode::kResizeBilinear:
      return "RESIZE_BILINEAR_I8";
    case Opcode::kResizeNearest:
      return "RESIZE_NEAREST_NEIGHBOR_I8";
  }
  return nullptr;
}

}  // namespace trinity::model
