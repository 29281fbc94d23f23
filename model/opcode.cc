#include "model/opcode.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "model/instruction.h"

namespace trinity::model {
namespace {

struct OpcodeStem {
  Opcode opcode;
  const char* name;
};

constexpr auto kSharedStems = std::to_array<OpcodeStem>({
    {Opcode::kRescale, "RESCALE"},
    {Opcode::kRelu, "RELUN"},
    {Opcode::kPrelu, "PRELU"},
    {Opcode::kAdd, "ADD"},
    {Opcode::kReduceMean, "REDUCE_MEAN"},
    {Opcode::kMaxPool, "MAX_POOL"},
    {Opcode::kAveragePool, "AVG_POOL"},
    {Opcode::kConvolution, "CONV"},
    {Opcode::kTransposedConvolution, "TCONV"},
    {Opcode::kMultiply, "MUL"},
    {Opcode::kDepthwise, "DCONV"},
    {Opcode::kArgMax, "ARGMAX"},
    {Opcode::kReshape, "RESHAPE"},
    {Opcode::kTranspose, "TRANSPOSE"},
    {Opcode::kConcatenate, "CONCAT"},
    {Opcode::kPad, "PAD"},
    {Opcode::kStridedSlice, "STRIDED_SLICE"},
    {Opcode::kConvertFormat, "CONVERT_FORMAT"},
    {Opcode::kSigmoid, "SIGMOID"},
    {Opcode::kTanh, "TANH"},
    {Opcode::kElu, "ELU"},
    {Opcode::kFloor, "FLOOR"},
    {Opcode::kRsqrt, "RSQRT"},
    {Opcode::kSqrt, "SQRT"},
    {Opcode::kSoftmax, "SOFTMAX"},
    {Opcode::kDivide, "DIVIDE"},
    {Opcode::kFloorDivide, "FLOORDIV"},
    {Opcode::kLogicalOr, "LOGICAL_OR"},
    {Opcode::kGreater, "GREATER"},
    {Opcode::kGreaterEqual, "GREATER_EQUAL"},
    {Opcode::kPower, "POW"},
    {Opcode::kExp, "EXP"},
    {Opcode::kNotEqual, "NOT_EQUAL"},
    {Opcode::kBatchToSpace, "BATCH_TO_SPACE"},
    {Opcode::kSpaceToBatch, "SPACE_TO_BATCH"},
    {Opcode::kDepthToSpace, "DEPTH_TO_SPACE"},
    {Opcode::kSpaceToDepth, "SPACE_TO_DEPTH"},
    {Opcode::kResizeBilinear, "RESIZE_BILINEAR"},
    {Opcode::kResizeNearest, "RESIZE_NEAREST_NEIGHBOR"},
    {Opcode::kInstanceNorm, "INSTANCE_NORM"},
    {Opcode::kCast, "CAST"},
    {Opcode::kL2Normalize, "L2_NORM"},
    {Opcode::kLogSoftmax, "LOG_SOFTMAX"},
    {Opcode::kGelu, "GELU"},
    {Opcode::kFunction, "FUNCTION"},
    {Opcode::kReduceProduct, "REDUCE_PROD"},
    {Opcode::kSvdf, "SVDF"},
    {Opcode::kReadState, "READ_STATE"},
    {Opcode::kWriteState, "WRITE_STATE"},
    {Opcode::kRmsNorm, "RMS_NORM"},
});

template <class Op>
concept HasOwnOpcode = requires { Op::kOpcode; };

// The shared ones, and then those of the operations.
template <class... Ops>
constexpr auto AllStems(const std::variant<Ops...>& /*operation*/) {
  std::array<OpcodeStem, kSharedStems.size() + (size_t{HasOwnOpcode<Ops>} + ...)> all{};
  auto next = std::ranges::copy(kSharedStems, all.begin()).out;
  const auto add = [&]<class Op>(const Op& /*op*/) {
    if constexpr (HasOwnOpcode<Op>) *next++ = {Op::kOpcode, Op::kOpcode.stem};
  };
  (add(Ops{}), ...);
  return all;
}

constexpr auto kOpcodeStems = AllStems(Operation());

constexpr bool HasOwnNumber(const OpcodeStem& stem) {
  return std::ranges::count(kOpcodeStems, stem.opcode, &OpcodeStem::opcode) == 1;
}
static_assert(std::ranges::all_of(kOpcodeStems, HasOwnNumber));

// The driver puts the form for 16 bits right after that for 8. The other offsets are ours.
struct OpcodeForm {
  NumberType type;
  uint16_t offset;
  const char* suffix;
};

constexpr OpcodeForm kOpcodeForms[] = {
    {NumberType::kInt8, 0, "_I8"},         {NumberType::kInt16, 1, "_I16"},
    {NumberType::kInt32, 0x100, "_I32"},   {NumberType::kInt64, 0x200, "_I64"},
    {NumberType::kFloat32, 0x300, "_F32"},
};

bool HasForms(Opcode opcode) { return opcode != Opcode::kNarrow && opcode != Opcode::kWiden; }

}  // namespace

Opcode OpcodeFor(Opcode opcode, NumberType type) {
  const Opcode base = BaseOf(opcode);
  for (const OpcodeForm& form : kOpcodeForms) {
    if (form.type == type && HasForms(base)) {
      return static_cast<Opcode>(static_cast<uint16_t>(base) + form.offset);
    }
  }
  return base;
}

Opcode BaseOf(Opcode opcode) {
  return HasForms(opcode) ? static_cast<Opcode>(static_cast<uint16_t>(opcode) & 0xFE) : opcode;
}

bool IsPublished(Opcode opcode) {
  constexpr Opcode kFirstOfOurs{0xC0};
  return opcode < kFirstOfOurs;
}

const char* OpcodeName(Opcode opcode) {
  static const std::map<Opcode, std::string> names = [] {
    std::map<Opcode, std::string> all{{Opcode::kNarrow, "CONVERT_I16_I8"},
                                      {Opcode::kWiden, "CONVERT_I8_I16"}};
    for (const OpcodeStem& stem : kOpcodeStems) {
      for (const OpcodeForm& form : kOpcodeForms) {
        all.emplace(OpcodeFor(stem.opcode, form.type), std::string(stem.name) + form.suffix);
      }
    }
    return all;
  }();
  const auto found = names.find(opcode);
  return found != names.end() ? found->second.c_str() : nullptr;
}

}  // namespace trinity::model
