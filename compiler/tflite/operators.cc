#include "compiler/tflite/operators.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "compiler/tflite/detection_options.h"
#include "compiler/tflite/fields.h"

namespace trinity::model::tflite {
namespace {

using schema::Builtin;

Result<Activation> ActivationOf(schema::Activation stored) {
  switch (stored) {
    case schema::Activation::NONE:
      return Activation::kNone;
    case schema::Activation::RELU:
      return Activation::kRelu;
    case schema::Activation::RELU_N1_TO_1:
      return Activation::kReluMinus1To1;
    case schema::Activation::RELU6:
      return Activation::kRelu6;
    case schema::Activation::TANH:
      return Activation::kTanh;
    default:
      return Unfit("its fused activation is not one of the RELU family");
  }
}

Status RequireNoActivation(schema::Activation stored) {
  if (stored == schema::Activation::NONE) return {};
  return Unfit("it has a fused activation");
}

Result<Padding> PaddingOf(schema::Padding stored) {
  if (stored == schema::Padding::SAME) return Padding::kSame;
  if (stored == schema::Padding::VALID) return Padding::kValid;
  return Unfit("its padding is neither SAME nor VALID");
}

// The field's default, FLOAT32, means that the file does not say.
std::optional<ElementType> BiasTypeOf(schema::Type stored) {
  if (stored == schema::Type::FLOAT32) return std::nullopt;
  return TypeOf(stored);
}

template <OneOf<schema::Convolution, schema::Depthwise, schema::TransposedConvolution> Table>
Result<Options> OptionsFrom(const Table& table) {
  ConvolutionOptions options{.padding = TRY(PaddingOf(table.padding())),
                             .stride = {table.stride_down(), table.stride_across()},
                             .activation = TRY(ActivationOf(table.activation()))};
  if constexpr (requires { table.dilation_down(); }) {
    options.dilation = {table.dilation_down(), table.dilation_across()};
  }
  if constexpr (requires { table.bias_type(); }) options.bias_type = BiasTypeOf(table.bias_type());
  return options;
}

Result<Options> OptionsFrom(const schema::Pool& table) {
  return PoolOptions{.window = {table.height(), table.width()},
                     .padding = TRY(PaddingOf(table.padding())),
                     .stride = {table.stride_down(), table.stride_across()},
                     .activation = TRY(ActivationOf(table.activation()))};
}

Result<Options> OptionsFrom(const schema::FullyConnected& table) {
  if (table.weights_format() != 0) return Unfit("its weights are in a shuffled format");
  return FullyConnectedOptions{.activation = TRY(ActivationOf(table.activation())),
                               .keeps_axes = table.keeps_axes(),
                               .bias_type = BiasTypeOf(table.bias_type())};
}

Result<Options> OptionsFrom(const schema::BatchMatMul& table) {
  return BatchMatMulOptions{table.transposes_first(), table.transposes_second()};
}

template <OneOf<schema::Add, schema::Subtract> Table>
Result<Options> OptionsFrom(const Table& table) {
  return ArithmeticOptions{TRY(ActivationOf(table.activation())), table.shifts_powers_of_two()};
}

template <OneOf<schema::Multiply, schema::Divide> Table>
Result<Options> OptionsFrom(const Table& table) {
  return ArithmeticOptions{TRY(ActivationOf(table.activation()))};
}

Result<Options> OptionsFrom(const schema::Lstm& table) {
  if (table.diagonal()) return Unfit("its recurrent weights are diagonal");
  return LstmOptions{.activation = TRY(ActivationOf(table.activation())),
                     .cell_clip = table.cell_clip(),
                     .projection_clip = table.projection_clip(),
                     .time_major = table.time_major()};
}

Result<Options> OptionsFrom(const schema::Svdf& table) {
  return SvdfOptions{table.rank(), TRY(ActivationOf(table.activation()))};
}

Result<Options> OptionsFrom(const schema::StridedSlice& table) {
  return StridedSliceOptions{.begin_mask = table.begin_mask(),
                             .end_mask = table.end_mask(),
                             .ellipsis_mask = table.ellipsis_mask(),
                             .new_axis_mask = table.new_axis_mask(),
                             .shrink_mask = table.shrink_mask(),
                             .end_is_offset = table.end_is_offset()};
}

// Old converters wrote [0] for a scalar.
Result<Options> OptionsFrom(const schema::Reshape& table) {
  const Dims shape = DimsIn(table.shape());
  if (shape.empty()) return ReshapeOptions{};
  return ReshapeOptions{shape == Dims{0} ? Dims{} : shape};
}

Result<Options> OptionsFrom(const schema::Squeeze& table) {
  if (Count(table.axes()) > kMaxRank) return Unfit("it lists more than {} axes", kMaxRank);
  return SqueezeOptions{DimsIn(table.axes())};
}

Result<Options> OptionsFrom(const schema::MirrorPad& table) {
  if (table.mode() == schema::MirrorMode::REFLECT) return MirrorPadOptions{.repeats_edge = false};
  if (table.mode() == schema::MirrorMode::SYMMETRIC) return MirrorPadOptions{.repeats_edge = true};
  return Unfit("its mode is neither REFLECT nor SYMMETRIC");
}

Result<Options> OptionsFrom(const schema::Concatenation& table) {
  TRY(RequireNoActivation(table.activation()));
  return AxisOptions{table.axis()};
}

Result<Options> OptionsFrom(const schema::L2Normalization& table) {
  TRY(RequireNoActivation(table.activation()));
  return NoOptions{};
}

Result<Options> OptionsFrom(const schema::VarHandle& table) {
  if (Count<char>(table.container()) + Count<char>(table.name()) > kMaxNameBytes) {
    return Unfit("a variable's name has more than {} bytes", kMaxNameBytes);
  }
  return VariableOptions{NameIn(table.container()), NameIn(table.name())};
}

template <OneOf<schema::Pack, schema::Unpack, schema::OneHot> Table>
Result<Options> OptionsFrom(const Table& table) {
  return AxisOptions{table.axis()};
}

template <OneOf<schema::DepthToSpace, schema::SpaceToDepth> Table>
Result<Options> OptionsFrom(const Table& table) {
  return BlockOptions{table.block()};
}

template <OneOf<schema::ResizeBilinear, schema::ResizeNearest> Table>
Result<Options> OptionsFrom(const Table& table) {
  return ResizeOptions{table.align_corners(), table.half_pixel_centers()};
}

// The reference's window ends one channel short of the radius.
Result<Options> OptionsFrom(const schema::LocalResponse& table) {
  return LocalResponseOptions{table.radius(), table.radius(), table.bias(), table.alpha(),
                              table.beta()};
}

Result<Options> OptionsFrom(const schema::Cumsum& table) {
  return CumsumOptions{table.exclusive(), table.backwards()};
}

Result<Options> OptionsFrom(const schema::Gather& table) {
  return GatherOptions{table.axis(), table.batch_axes()};
}

Result<Options> OptionsFrom(const schema::InstanceNorm& table) {
  return NormOptions{table.epsilon(), TRY(ActivationOf(table.activation()))};
}

Result<Options> OptionsFrom(const schema::RmsNorm& table) { return NormOptions{table.epsilon()}; }
Result<Options> OptionsFrom(const schema::Gelu& table) { return GeluOptions{table.approximate()}; }
Result<Options> OptionsFrom(const schema::LeakyRelu& table) {
  return LeakyReluOptions{table.slope()};
}
Result<Options> OptionsFrom(const schema::Softmax& table) { return SoftmaxOptions{table.beta()}; }

Result<Options> OptionsFrom(const schema::Reducer& table) {
  return ReductionOptions{table.keeps_axes()};
}

// Fails if the operator's table of options has more than the first `known` fields.
Status RefuseUnknownFields(const schema::Operator& source, size_t known) {
  if (source.more_options_type() != schema::MoreOptions::NONE) {
    return Unfit("it has a second table of options");
  }
  const auto* table = static_cast<const flatbuffers::Table*>(source.options());
  // No table of any release comes near this.
  constexpr size_t kMostFields = 126;
  for (size_t id = known; table != nullptr && id < kMostFields; ++id) {
    if (table->CheckField(flatbuffers::FieldIndexToOffset(static_cast<uint16_t>(id)))) {
      return Unfit("it has an option that this release does not know (table {}, field {})",
                   static_cast<int>(source.options_type()), id);
    }
  }
  return {};
}

Result<Options> ReadNoTable(const schema::Operator& source) {
  TRY(RefuseUnknownFields(source, 0));
  return NoOptions{};
}

// For a table that tells nothing new.
template <class Table>
Result<Options> SkipTable(const schema::Operator& source) {
  if (source.options_as<Table>() == nullptr) return ReadNoTable(source);
  TRY(RefuseUnknownFields(source, Table::MiniReflectTypeTable()->num_elems));
  return NoOptions{};
}

// A table that is left out counts as one whose fields all have their defaults.
template <class Table>
Result<Options> ReadTable(const schema::Operator& source) {
  TRY(SkipTable<Table>(source));
  if (const Table* table = source.options_as<Table>()) return OptionsFrom(*table);
  flatbuffers::FlatBufferBuilder empty;
  empty.Finish(typename Table::Builder(empty).Finish());
  return OptionsFrom(*flatbuffers::GetRoot<Table>(empty.GetBufferPointer()));
}

// Without a table, TensorFlow Lite turns `shifts_powers_of_two` off, although its default is on.
template <class Table>
Result<Options> ReadSum(const schema::Operator& source) {
  if (source.options_as<Table>() != nullptr) return ReadTable<Table>(source);
  TRY(ReadNoTable(source));
  return ArithmeticOptions{};
}

struct KnownOperator {
  Builtin code;
  OperatorKind kind;
  Result<Options> (*read_options)(const schema::Operator& source) = ReadNoTable;
};

constexpr auto kKnownOperators = std::to_array<KnownOperator>({
    {Builtin::ABS, OperatorKind::kAbs},
    {Builtin::ADD, OperatorKind::kAdd, ReadSum<schema::Add>},
    {Builtin::ADD_N, OperatorKind::kAddN},
    {Builtin::ARG_MAX, OperatorKind::kArgMax, SkipTable<schema::ArgMax>},
    {Builtin::ARG_MIN, OperatorKind::kArgMin, SkipTable<schema::ArgMin>},
    {Builtin::ASSIGN_VARIABLE, OperatorKind::kAssignVariable},
    {Builtin::AVERAGE_POOL_2D, OperatorKind::kAveragePool2d, ReadTable<schema::Pool>},
    {Builtin::BATCH_MATMUL, OperatorKind::kBatchMatMul, ReadTable<schema::BatchMatMul>},
    {Builtin::BATCH_TO_SPACE_ND, OperatorKind::kBatchToSpace},
    {Builtin::BROADCAST_ARGS, OperatorKind::kBroadcastArgs},
    {Builtin::BROADCAST_TO, OperatorKind::kBroadcastTo},
    {Builtin::CAST, OperatorKind::kCast, SkipTable<schema::Cast>},
    {Builtin::CEIL, OperatorKind::kCeil},
    {Builtin::CONCATENATION, OperatorKind::kConcatenation, ReadTable<schema::Concatenation>},
    {Builtin::CONV_2D, OperatorKind::kConv2d, ReadTable<schema::Convolution>},
    {Builtin::COS, OperatorKind::kCos},
    {Builtin::CUMSUM, OperatorKind::kCumsum, ReadTable<schema::Cumsum>},
    {Builtin::DEPTHWISE_CONV_2D, OperatorKind::kDepthwiseConv2d, ReadTable<schema::Depthwise>},
    {Builtin::DEPTH_TO_SPACE, OperatorKind::kDepthToSpace, ReadTable<schema::DepthToSpace>},
    {Builtin::DEQUANTIZE, OperatorKind::kDequantize},
    {Builtin::DIV, OperatorKind::kDiv, ReadTable<schema::Divide>},
    {Builtin::ELU, OperatorKind::kElu},
    {Builtin::EMBEDDING_LOOKUP, OperatorKind::kEmbeddingLookup},
    {Builtin::EQUAL, OperatorKind::kEqual},
    {Builtin::EXP, OperatorKind::kExp},
    {Builtin::EXPAND_DIMS, OperatorKind::kExpandDims},
    {Builtin::FILL, OperatorKind::kFill},
    {Builtin::FLOOR, OperatorKind::kFloor},
    {Builtin::FLOOR_DIV, OperatorKind::kFloorDiv},
    {Builtin::FLOOR_MOD, OperatorKind::kFloorMod},
    {Builtin::FULLY_CONNECTED, OperatorKind::kFullyConnected, ReadTable<schema::FullyConnected>},
    {Builtin::GATHER, OperatorKind::kGather, ReadTable<schema::Gather>},
    {Builtin::GATHER_ND, OperatorKind::kGatherNd},
    {Builtin::GELU, OperatorKind::kGelu, ReadTable<schema::Gelu>},
    {Builtin::GREATER, OperatorKind::kGreater},
    {Builtin::GREATER_EQUAL, OperatorKind::kGreaterEqual},
    {Builtin::HARD_SWISH, OperatorKind::kHardSwish},
    {Builtin::INSTANCE_NORM, OperatorKind::kInstanceNorm, ReadTable<schema::InstanceNorm>},
    {Builtin::L2_NORMALIZATION, OperatorKind::kL2Normalization, ReadTable<schema::L2Normalization>},
    {Builtin::LEAKY_RELU, OperatorKind::kLeakyRelu, ReadTable<schema::LeakyRelu>},
    {Builtin::LESS, OperatorKind::kLess},
    {Builtin::LESS_EQUAL, OperatorKind::kLessEqual},
    {Builtin::LOCAL_RESPONSE_NORMALIZATION, OperatorKind::kLocalResponse,
     ReadTable<schema::LocalResponse>},
    {Builtin::LOG, OperatorKind::kLog},
    {Builtin::LOGICAL_AND, OperatorKind::kLogicalAnd},
    {Builtin::LOGICAL_NOT, OperatorKind::kLogicalNot},
    {Builtin::LOGICAL_OR, OperatorKind::kLogicalOr},
    {Builtin::LOGISTIC, OperatorKind::kLogistic},
    {Builtin::LOG_SOFTMAX, OperatorKind::kLogSoftmax},
    {Builtin::MAXIMUM, OperatorKind::kMaximum},
    {Builtin::MAX_POOL_2D, OperatorKind::kMaxPool2d, ReadTable<schema::Pool>},
    {Builtin::MEAN, OperatorKind::kMean, ReadTable<schema::Reducer>},
    {Builtin::MINIMUM, OperatorKind::kMinimum},
    {Builtin::MIRROR_PAD, OperatorKind::kMirrorPad, ReadTable<schema::MirrorPad>},
    {Builtin::MUL, OperatorKind::kMul, ReadTable<schema::Multiply>},
    {Builtin::NEG, OperatorKind::kNeg},
    {Builtin::NOT_EQUAL, OperatorKind::kNotEqual},
    {Builtin::ONE_HOT, OperatorKind::kOneHot, ReadTable<schema::OneHot>},
    {Builtin::PACK, OperatorKind::kPack, ReadTable<schema::Pack>},
    {Builtin::PAD, OperatorKind::kPad},
    {Builtin::PADV2, OperatorKind::kPadV2},
    {Builtin::POW, OperatorKind::kPow},
    {Builtin::PRELU, OperatorKind::kPrelu},
    {Builtin::QUANTIZE, OperatorKind::kQuantize},
    {Builtin::RANGE, OperatorKind::kRange},
    {Builtin::RANK, OperatorKind::kRank},
    {Builtin::READ_VARIABLE, OperatorKind::kReadVariable},
    {Builtin::REDUCE_ALL, OperatorKind::kReduceAll, ReadTable<schema::Reducer>},
    {Builtin::REDUCE_ANY, OperatorKind::kReduceAny, ReadTable<schema::Reducer>},
    {Builtin::REDUCE_MAX, OperatorKind::kReduceMax, ReadTable<schema::Reducer>},
    {Builtin::REDUCE_MIN, OperatorKind::kReduceMin, ReadTable<schema::Reducer>},
    {Builtin::REDUCE_PROD, OperatorKind::kReduceProd, ReadTable<schema::Reducer>},
    {Builtin::RELU, OperatorKind::kRelu},
    {Builtin::RELU6, OperatorKind::kRelu6},
    {Builtin::RELU_0_TO_1, OperatorKind::kRelu0To1},
    {Builtin::RELU_N1_TO_1, OperatorKind::kReluMinus1To1},
    {Builtin::RESHAPE, OperatorKind::kReshape, ReadTable<schema::Reshape>},
    {Builtin::RESIZE_BILINEAR, OperatorKind::kResizeBilinear, ReadTable<schema::ResizeBilinear>},
    {Builtin::RESIZE_NEAREST_NEIGHBOR, OperatorKind::kResizeNearest,
     ReadTable<schema::ResizeNearest>},
    {Builtin::REVERSE_V2, OperatorKind::kReverse},
    {Builtin::RMS_NORM, OperatorKind::kRmsNorm, ReadTable<schema::RmsNorm>},
    {Builtin::ROUND, OperatorKind::kRound},
    {Builtin::RSQRT, OperatorKind::kRsqrt},
    {Builtin::SELECT, OperatorKind::kSelect},
    {Builtin::SELECT_V2, OperatorKind::kSelectV2},
    {Builtin::SHAPE, OperatorKind::kShape, SkipTable<schema::Shape>},
    {Builtin::SIGN, OperatorKind::kSign},
    {Builtin::SIN, OperatorKind::kSin},
    {Builtin::SLICE, OperatorKind::kSlice},
    {Builtin::SOFTMAX, OperatorKind::kSoftmax, ReadTable<schema::Softmax>},
    {Builtin::SPACE_TO_BATCH_ND, OperatorKind::kSpaceToBatch},
    {Builtin::SPACE_TO_DEPTH, OperatorKind::kSpaceToDepth, ReadTable<schema::SpaceToDepth>},
    {Builtin::SPLIT, OperatorKind::kSplit, SkipTable<schema::Split>},
    {Builtin::SPLIT_V, OperatorKind::kSplitV, SkipTable<schema::SplitBySizes>},
    {Builtin::SQRT, OperatorKind::kSqrt},
    {Builtin::SQUARE, OperatorKind::kSquare},
    {Builtin::SQUARED_DIFFERENCE, OperatorKind::kSquaredDifference},
    {Builtin::SQUEEZE, OperatorKind::kSqueeze, ReadTable<schema::Squeeze>},
    {Builtin::STRIDED_SLICE, OperatorKind::kStridedSlice, ReadTable<schema::StridedSlice>},
    {Builtin::SUB, OperatorKind::kSub, ReadSum<schema::Subtract>},
    {Builtin::SUM, OperatorKind::kSum, ReadTable<schema::Reducer>},
    {Builtin::SVDF, OperatorKind::kSvdf, ReadTable<schema::Svdf>},
    {Builtin::TANH, OperatorKind::kTanh},
    {Builtin::TILE, OperatorKind::kTile},
    {Builtin::TOPK_V2, OperatorKind::kTopK},
    {Builtin::TRANSPOSE, OperatorKind::kTranspose},
    {Builtin::TRANSPOSE_CONV, OperatorKind::kTransposeConv,
     ReadTable<schema::TransposedConvolution>},
    {Builtin::UNIDIRECTIONAL_SEQUENCE_LSTM, OperatorKind::kLstm, ReadTable<schema::Lstm>},
    {Builtin::UNPACK, OperatorKind::kUnpack, ReadTable<schema::Unpack>},
    {Builtin::UNSORTED_SEGMENT_PROD, OperatorKind::kUnsortedSegmentProd},
    {Builtin::VAR_HANDLE, OperatorKind::kVarHandle, ReadTable<schema::VarHandle>},
    {Builtin::ZEROS_LIKE, OperatorKind::kZerosLike},
});

Node UnknownNode(UnknownOptions options) {
  return {.kind = OperatorKind::kUnknown, .options = std::move(options)};
}

Node NodeOf(OperatorKind kind, Result<Options> options) {
  if (!options) return UnknownNode({std::string(NameOf(kind)), options.error().reason});
  return {.kind = kind, .options = *std::move(options)};
}

constexpr const char* kNoLoops =
    "a program has no loops; unroll the loop, as unroll=True does for a recurrent layer of Keras";

Node ReadCustomOperator(std::string_view name, const schema::Operator& source) {
  // The converter leaves these for the results of a loop's steps.
  if (name.starts_with("FlexTensorList")) {
    return UnknownNode({"custom " + Printable(name.substr(0, 80)), kNoLoops});
  }
  if (name != "TFLite_Detection_PostProcess") {
    return UnknownNode({"custom " + Printable(name.substr(0, 80))});
  }
  Result<Options> options = ReadNoTable(source);
  if (options) options = ReadDetectionOptions(BytesIn(source.custom_options()));
  return NodeOf(OperatorKind::kDetectionPostProcess, std::move(options));
}

}  // namespace

// Old files set only the short code, and new ones put 127 there for the codes that exceed it.
Builtin BuiltinOf(const schema::OperatorCode& code) {
  return Builtin{std::max<int32_t>(code.short_code(), code.code())};
}

Node ReadOperator(Builtin builtin, const schema::OperatorCode& code,
                  const schema::Operator& source) {
  if (builtin == Builtin::CUSTOM) return ReadCustomOperator(NameIn(code.custom_name()), source);
  const auto* known = std::ranges::find(kKnownOperators, builtin, &KnownOperator::code);
  if (known != kKnownOperators.end()) return NodeOf(known->kind, known->read_options(source));
  const std::string name = schema::EnumNameBuiltin(builtin);
  if (builtin == Builtin::WHILE) return UnknownNode({name, kNoLoops});
  if (builtin == Builtin::IF) {
    return UnknownNode({name, "a program has no branches; compute both, and choose with tf.where"});
  }
  if (!name.empty()) return UnknownNode({name});
  return UnknownNode({fmt::format("built-in code {}", static_cast<int>(builtin))});
}

}  // namespace trinity::model::tflite
