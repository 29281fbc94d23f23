// Compiled models whose inputs and outputs are not of 8 bits, through the library's conversions.
#include <algorithm>

#include "model/tvn.h"
#include "tests/compiler/case_file.h"
#include "tests/host/npu.h"

namespace trinity::test {
namespace {

const StoredCase& CaseNamed(std::string_view name) {
  static const auto cases = Must(ReadCases(SourcePath("tests/compiler/fixtures/operators.gz")));
  const auto found = std::ranges::find(cases, name, &StoredCase::name);
  REQUIRE(found != cases.end());
  return *found;
}

template <class T>
std::vector<float> Scaled(ByteView stored, float scale, int32_t zero_point) {
  std::vector<float> reals;
  for (const T element : ElementsOf<T>(stored)) {
    reals.push_back(
        static_cast<float>(double{scale} * (static_cast<double>(element) - zero_point)));
  }
  return reals;
}

std::vector<float> RealsOf(const StoredValues& values, const model::TensorInfo& tensor) {
  if (values.type == "int16") return Scaled<int16_t>(values.bytes, tensor.scale, tensor.zero_point);
  if (values.type == "int8") return Scaled<int8_t>(values.bytes, tensor.scale, tensor.zero_point);
  if (values.type == "bool") return Scaled<uint8_t>(values.bytes, 1, 0);
  if (values.type == "int64") return Scaled<int64_t>(values.bytes, 1, 0);
  REQUIRE(values.type == "int32");
  return Scaled<int32_t>(values.bytes, tensor.scale > 0 ? tensor.scale : 1, tensor.zero_point);
}

TEST_CASE("An application of floats runs models of 16 bits, indices and booleans") {
  const std::string name =
      GENERATE("CONV_2D int16 0", "SOFTMAX to int16 int8 0", "QUANTIZE to int32 int16 0",
               "TOPK_V2 int16 0", "CAST to int64 int32 0", "LOGICAL_NOT bool 0");
  const bool triv2_layout = GENERATE(false, true);
  CAPTURE(name, triv2_layout);
  const StoredCase& stored = CaseNamed(name);
  const Bytes tvn = Must(model::Compile(stored.tflite, {.triv2_layout = triv2_layout})).tvn;
  const npubin_meta meta = Must(model::ParseHeader(tvn));
  const Npu npu(tvn);
  constexpr tensor_data_info kFloats{DATA_LAYOUT_NHWC, DATA_TYPE_FLOAT32};
  tensors_data_info input_info{1, {kFloats}};
  tensors_data_info output_info{meta.output_seg_num, {kFloats, kFloats}};
  REQUIRE(setNPU_dataInfo(npu.dev, npu.model_id, &input_info, &output_info) == 0);

  std::vector<float> reals =
      RealsOf(stored.inputs.at(0), model::TensorsOf(meta, model::Side::kInput).at(0));
  const input_buffers inputs = Only(Mapped(std::as_writable_bytes(std::span(reals))));
  output_buffers outputs{};
  REQUIRE(runNPU_sync(npu.dev, npu.model_id, &inputs, &outputs) > 0);
  for (size_t i = 0; const auto& tensor : model::TensorsOf(meta, model::Side::kOutput)) {
    CHECK(ElementsOf<float>(Take(outputs.bufs[i])) == RealsOf(stored.outputs.at(i), tensor));
    ++i;
  }
}

TEST_CASE("A tensor of 16 bits takes QSYMM16 and INT16 as they are, whichever it is called") {
  const StoredCase& stored = CaseNamed("CONV_2D int16 0");
  const bool as_on_hardware = GENERATE(false, true);
  const model::CompileOptions options{.qasymm8_edges = as_on_hardware, .triv2_layout = true};
  const Bytes tvn = Must(model::Compile(stored.tflite, options)).tvn;
  CHECK(Must(model::ParseHeader(tvn)).input_seg_quant_type[0] == DATA_TYPE_QSYMM16);
  Npu npu(tvn);
  tensors_data_info info{1, {{DATA_LAYOUT_NHWC, GENERATE(DATA_TYPE_QSYMM16, DATA_TYPE_INT16)}}};
  REQUIRE(setNPU_dataInfo(npu.dev, npu.model_id, &info, &info) == 0);
  CHECK(npu.Run(stored.inputs.at(0).bytes) == stored.outputs.at(0).bytes);
}

}  // namespace
}  // namespace trinity::test
