// The container, the layer tables and the framing of programs.
#include "model/instruction.h"
#include "model/layer_table.h"
#include "model/program.h"
#include "model/tvn.h"
#include "tests/model/sample_models.h"
#include "tests/support/catch.h"

namespace trinity::test {
namespace {

using namespace model;

// One 32-bit word to overwrite, and what the refusal must then say.
struct Damage {
  size_t offset;
  uint32_t word;
  const char* reason;
  int code = EINVAL;

  Bytes AppliedTo(Bytes bytes) const {
    std::memcpy(&bytes.at(offset), &word, sizeof word);
    return bytes;
  }
};

TEST_CASE("A damaged header is refused with the field at fault") {
  const Damage damage = GENERATE(values<Damage>({
      {4, 0, "not a .tvn model"},
      {0, 0x55000002, "format version 2"},
      {4, 0x334C4654, "this is a .tflite model"},
      {offsetof(npubin_meta, program_size) + 4, UINT32_MAX, "do not add up"},
      {offsetof(npubin_meta, segment_num), 257, "257 segments"},
      {offsetof(npubin_meta, weight_seg_idx), 2, "weights do not fit segment 2"},
      {offsetof(npubin_meta, input_seg_num), 17, "17 inputs"},
      {offsetof(npubin_meta, input_seg_idx), 4, "input 0 is in segment 4"},
      {offsetof(npubin_meta, input_seg_dims), 0, "dimension of 0"},
      {offsetof(npubin_meta, output_seg_dims), UINT32_MAX, "larger than any segment"},
      {offsetof(npubin_meta, output_seg_off), 1, "output 0 (64 bytes at offset 1) leaves"},
      {offsetof(npubin_meta, output_seg_quant_type), 99, "unknown type 99"},
      {offsetof(npubin_meta, input_seg_layout), DATA_LAYOUT_MODEL, "unknown layout"},
  }));
  CHECK_THAT(MustFail(ParseTvn(damage.AppliedTo(CountingModel(1)))).reason,
             Mentions(damage.reason));
}

TEST_CASE("A model that is cut short is refused") {
  const Bytes file = CountingModel(1);
  CHECK_THAT(MustFail(ParseTvn(ByteView(file).first(100))).reason, Mentions("it has 100 bytes"));
  CHECK_THAT(MustFail(ParseTvn(ByteView(file).first(4100))).reason, Mentions("its header says"));
}

TEST_CASE("A header names its state segment, which may have no other use") {
  npubin_meta meta = Must(ParseHeader(CountingModel(1)));
  CHECK_FALSE(StateSegment(meta).has_value());
  SetStateSegment(meta, kSampleScratch);
  CHECK(StateSegment(Must(ParseHeader(BytesOf(meta)))) == kSampleScratch);
  for (const uint32_t segment : {+kSampleWeights, +kSampleInput, +kSampleOutput, 4}) {
    SetStateSegment(meta, segment);
    CHECK_THAT(MustFail(CheckHeader(meta)).reason, Mentions("missing or has another use"));
  }
  meta.reserved[sizeof meta.reserved - 8] = 2;
  CHECK_THAT(MustFail(CheckHeader(meta)).reason, Mentions("state has version 2"));
}

TEST_CASE("The TRIV2 layout pads channels to whole groups, except in input pictures") {
  TensorInfo tensor{.dims = {1, 2, 2, 70}, .layout = DATA_LAYOUT_TRIV2};
  CHECK(DenseSize(tensor) == 280);
  CHECK(StoredSize(tensor) == 512);
  tensor.tops = 2;
  CHECK(StoredSize(tensor) == 384);
  tensor.type = DATA_TYPE_QSYMM16;
  CHECK(StoredSize(tensor) == 640);
  tensor.dims[3] = 3;
  CHECK(StoredSize(tensor) == 24);
  tensor.side = Side::kOutput;
  CHECK(StoredSize(tensor) == 128);
}

TEST_CASE("A layer table reads back whole, ignores what follows, and is refused if cut short") {
  const LayerTable table{.layers = {{7, "stem"}, {9, ""}}, .origins = {{0, {9, 7}}, {1, {}}}};
  Bytes bytes = EncodeLayerTable(table);
  for (size_t size = 0; size < bytes.size(); ++size) {
    MustFail(DecodeLayerTable(ByteView(bytes).first(size)));
  }
  bytes.resize(4096);
  CHECK(Must(DecodeLayerTable(bytes)) == table);
  MustFail(DecodeLayerTable(Damage{12, UINT32_MAX, ""}.AppliedTo(bytes)));
}

TEST_CASE("A layer table keeps the names, shapes and meanings of the model's inputs and outputs") {
  LayerTable table{.edges = {{"mask", {2, 3, 4, 5, 6}, true}, {"", {}}}};
  if (GENERATE(false, true)) table.beyond_chip = {{{3, "GATHER"}}, "mask"};
  if (GENERATE(false, true)) {
    table.edges[0].meaning = {{{-1, 1}, {0, 255}}, {{DATA_TYPE_INT8, 0.5, -128}}};
    table.edges[1].meaning = {.labels = {"cat", "", "dog", ""}, .labels_name_values = true};
  }
  const Bytes bytes = EncodeLayerTable(table);
  CHECK(Must(DecodeLayerTable(bytes)) == table);
  MustFail(DecodeLayerTable(ByteView(bytes).first(bytes.size() - 1)));
}

TEST_CASE("A foreign, later or damaged program is refused by name") {
  const Damage damage = GENERATE(values<Damage>({
      {0, 0, "needs the mRPsim back end", ENOEXEC},
      {8, 2, "has version 2", ENOEXEC},
      {12, 0, "0 instructions"},
      {12, kMaxInstructions + 1, "16385 instructions"},
      {12, 2, "instruction 1: the program ends too soon"},
      {16, 0x00040063, "operation 99 is unknown", ENOEXEC},
      {16, 0x00FF0006, "opcode 0xff is unknown", ENOEXEC},
      {20, 8, "8 bytes, not 4"},
      {24, 256, "input is in segment 256"},
      {48, 0, "output overlaps its input"},
      {56, 0, "a tensor is empty"},
  }));
  const Instruction lookup{Opcode::kRescale, Lookup{8}, {{{0, 0}, {}, {1, 0}, {2, 7}}}};
  const Error error = MustFail(DecodeProgram(damage.AppliedTo(EncodeProgram({&lookup, 1}))));
  CHECK(error.code == damage.code);
  CHECK_THAT(error.reason, Mentions(damage.reason));
}

TEST_CASE("An operation that is not well formed is refused with the rule that it breaks") {
  using enum NumberType;
  const auto [operation, reason] = GENERATE(table<Operation, std::string>({
      {WideConvolution{.input_channels = 6, .output_channels = 4, .groups = 3}, "groups do not"},
      {WideConvolution{.groups = 0}, "groups do not"},
      {WideConvolution{.input = {kInt32}}, "a type that the operation does not take"},
      {MatrixProduct{.rows = 1 << 15, .depth = 1 << 15, .columns = 1 << 16}, "2^31 elements"},
      {MatrixProduct{.batch = 2, .second = {.matrices = {2, 2}}}, "period exceeds"},
      {WidePool{.output = {{kInt8}}}, "not int16"},
      {WideReduce{.kind = WideReduce::Kind::kArgMax}, "wrong type"},
      {WideResize{.type = kInt8}, "neither int16 nor float32"},
      {QuantizedBinary{.headroom = 23}, "headroom"},
      {PlainBinary{.kind = Pairing::kExclusiveOr}, "integers only"},
      {PlainBinary{.low = NAN}, "limits are crossed"},
      {PlainUnary{.kind = PlainUnary::Kind{99}}, "unknown to this release"},
      {Requantize{.input = {kInt8, 128}}, "zero point"},
      {Convert{.kind = Convert::Kind::kQuantize, .input = kInt32, .output = kInt8}, "not float32"},
      {Curve{.input_scale = 0}, "not a positive number"},
      {Normalize{.kind = Normalize::Kind::kLogSoftmax}, "a type that the operation does not take"},
      {Normalize{.input = {kInt8}, .input_scale = 1e-9F}, "too small for a softmax"},
      {Choose{.condition = {0}}, "a tensor is empty"},
      {IndexedCopy{.rank = 9}, "more than 8"},
      {IndexedCopy{.sizes = {1, 2, 1, 1, 1, 1, 1, 1}}, "an axis has no index"},
      {TopPositions{.depth = 3, .count = 4}, "more than a row has"},
      {Lstm{.cells = 2}, "one output for each cell"},
      {Lstm{.cell_fraction_bits = 8}, "fraction bits"},
      {Detect{.classes = 2}, "no scores for the classes"},
      {RunningSum{.backwards = 2}, "a flag"},
  }));
  CHECK_THAT(MustFail(CheckOperation(operation)).reason, Mentions(reason));
}

TEST_CASE("An opcode has a form for each type, and the chip has only some") {
  using enum NumberType;
  const auto [opcode, number, name, published] = GENERATE(table<Opcode, int, std::string, bool>({
      {OpcodeFor(Opcode::kConvolution, kUint8), 0x14, "CONV_I8", true},
      {OpcodeFor(Opcode::kConvolution, kInt16), 0x15, "CONV_I16", true},
      {OpcodeFor(Opcode::kWiden, kInt8), 0x07, "CONVERT_I8_I16", true},
      {OpcodeFor(Opcode::kNarrow, kInt16), 0x06, "CONVERT_I16_I8", true},
      {OpcodeFor(Opcode::kAdd, kFloat32), 0x30C, "ADD_F32", false},
      {OpcodeFor(IndexedCopy::kOpcode, kInt8), 0xC2, "GATHER_I8", false},
  }));
  CHECK(static_cast<int>(opcode) == number);
  CHECK(OpcodeName(opcode) == name);
  CHECK(IsPublished(opcode) == published);
}

TEST_CASE("A workload gives an instruction's shapes, work and operands") {
  const Instruction convolution{
      Opcode::kConvolution,
      Convolution{.rows = {.input = 8, .output = 4, .taps = 3, .stride = 2},
                  .columns = {.input = 6, .output = 6},
                  .input_channels = 5,
                  .output_channels = 17},
      {{{1, 64}, {}, {0, 0}, {2, 0}}}};
  const Workload work = WorkloadsOf(Must(DecodeProgram(EncodeProgram({&convolution, 1})))).at(0);
  CHECK(work.name == "CONV_I8");
  CHECK(work.unit == Unit::kNna);
  CHECK(work.output_shape == Shape{1, 4, 6, 17});
  CHECK(work.macs == 4 * 6 * 17 * 3 * 5);
  CHECK(work.inputs[0].offset == 64);
  CHECK(work.inputs[0].bytes == 8 * 6 * 5);
  CHECK(work.inputs[1].bytes == 0);
}

}  // namespace
}  // namespace trinity::test
