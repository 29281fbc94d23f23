// The operators that a graph can hold. Each means what TensorFlow Lite's of that name does, and
// takes its operands in the same order. A comment names the struct of compiler/options.h that it
// takes.
#pragma once

#include <cstdint>
#include <string_view>

namespace trinity::model {

enum class OperatorKind : uint8_t {
  kUnknown,  // UnknownOptions

  // operators/binary.cc
  kAdd,  // ArithmeticOptions
  kSub,  // ArithmeticOptions
  kMul,  // ArithmeticOptions
  kDiv,  // ArithmeticOptions
  kAddN,
  kSquaredDifference,
  kPrelu,
  kMaximum,
  kMinimum,
  kFloorDiv,
  kFloorMod,
  kPow,
  kEqual,
  kNotEqual,
  kLess,
  kGreater,
  kLessEqual,
  kGreaterEqual,
  kLogicalAnd,
  kLogicalOr,

  // operators/conversion.cc
  kQuantize,
  kDequantize,
  kCast,

  // operators/convolution.cc
  kConv2d,           // ConvolutionOptions
  kDepthwiseConv2d,  // ConvolutionOptions
  kTransposeConv,    // ConvolutionOptions

  // operators/detection.cc
  kDetectionPostProcess,  // DetectionOptions

  // operators/matrix.cc
  kFullyConnected,  // FullyConnectedOptions
  kBatchMatMul,     // BatchMatMulOptions

  // operators/movement.cc
  kReshape,  // ReshapeOptions
  kSqueeze,  // SqueezeOptions
  kExpandDims,
  kTranspose,
  kReverse,
  kDepthToSpace,  // BlockOptions
  kSpaceToDepth,  // BlockOptions

  // operators/normalization.cc
  kSoftmax,  // SoftmaxOptions
  kLogSoftmax,
  kL2Normalization,
  kLocalResponse,  // LocalResponseOptions

  // operators/padding.cc
  kPad,
  kPadV2,
  kMirrorPad,  // MirrorPadOptions
  kSpaceToBatch,
  kBatchToSpace,

  // operators/pool.cc
  kAveragePool2d,  // PoolOptions
  kMaxPool2d,      // PoolOptions

  // operators/recurrent.cc
  kLstm,  // LstmOptions
  kSvdf,  // SvdfOptions

  // operators/reduction.cc
  kMean,        // ReductionOptions
  kSum,         // ReductionOptions
  kReduceProd,  // ReductionOptions
  kReduceMax,   // ReductionOptions
  kReduceMin,   // ReductionOptions
  kReduceAny,   // ReductionOptions
  kReduceAll,   // ReductionOptions
  kArgMax,
  kArgMin,
  kCumsum,  // CumsumOptions

  // operators/repetition.cc
  kFill,
  kZerosLike,
  kBroadcastTo,
  kTile,

  // operators/resize.cc
  kResizeBilinear,  // ResizeOptions
  kResizeNearest,   // ResizeOptions

  // operators/selection.cc
  kSelect,
  kSelectV2,
  kGather,  // GatherOptions
  kGatherNd,
  kEmbeddingLookup,
  kTopK,
  kOneHot,  // AxisOptions

  // operators/shape.cc
  kShape,
  kRank,
  kBroadcastArgs,
  kRange,
  kUnsortedSegmentProd,

  // operators/slice.cc
  kSlice,
  kStridedSlice,  // StridedSliceOptions
  kSplit,
  kSplitV,
  kUnpack,         // AxisOptions
  kConcatenation,  // AxisOptions
  kPack,           // AxisOptions

  // operators/standardization.cc. These two are ONE's.
  kInstanceNorm,  // NormOptions; it takes the input, gamma and beta
  kRmsNorm,       // NormOptions; it takes the input and gamma

  // operators/unary.cc
  kRelu,
  kRelu6,
  kRelu0To1,
  kReluMinus1To1,
  kLeakyRelu,  // LeakyReluOptions
  kAbs,
  kNeg,
  kSign,
  kSquare,
  kLogicalNot,
  kHardSwish,
  kLogistic,
  kTanh,
  kElu,
  kGelu,  // GeluOptions
  kExp,
  kLog,
  kRsqrt,
  kSqrt,
  kFloor,
  kCeil,
  kRound,
  kSin,
  kCos,

  // operators/variable.cc
  kVarHandle,  // VariableOptions
  kReadVariable,
  kAssignVariable,
};

// What messages and listings call it, such as CONV_2D.
std::string_view NameOf(OperatorKind kind);

}  // namespace trinity::model
