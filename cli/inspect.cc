#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/load_model.h"
#include "emul/sim/timing/advice/beyond_chip.h"
#include "model/program.h"
#include "toolkit/model_file.h"
#include "toolkit/shape_text.h"

namespace trinity::cli {
namespace {

using model::Side;
using BeyondChip = model::LayerTable::BeyondChip;

struct Step {
  model::Workload work;
  std::string layer;  // empty if not known
  std::optional<uint32_t> layer_id;
  std::optional<model::Form> result;  // the layer's, if that is known to be quantized
};

// Only a source model has its layers' scales.
void AddScales(std::span<Step> steps, ByteView file, const std::string& signature) {
  const model::CompileResult<model::Graph> graph = model::ReadGraph(file, signature);
  if (!graph) return;
  for (Step& step : steps) {
    if (!step.layer_id || *step.layer_id >= graph->layers.size()) continue;
    const std::vector<int32_t>& outputs = graph->layers[*step.layer_id].outputs;
    if (outputs.empty()) continue;
    const Result<model::Form> form = graph->tensors[outputs[0]].Describe("");
    if (form && form->is_quantized()) step.result = *form;
  }
}

std::array<uint32_t, MAX_RANK> Dims(const model::Shape& shape) {
  return {shape.batch, shape.height, shape.width, shape.channels};
}

const char* UnitName(model::Unit unit) { return unit == model::Unit::kNna ? "nna" : "dsp"; }

Result<std::vector<Step>> ListSteps(const model::Tvn& tvn, const model::LayerTable& table) {
  std::vector<Step> steps;
  if (!model::IsOwnProgram(tvn.program)) return steps;
  for (const auto& work : model::WorkloadsOf(TRY(model::DecodeProgram(tvn.program)))) {
    steps.push_back({work});
  }
  std::map<uint32_t, std::string_view> names;
  for (const auto& [id, name] : table.layers) names.emplace(id, name);
  // One long name might otherwise be copied for every instruction.
  constexpr size_t kMaxNameBytes = 1024;
  for (const auto& [instruction, ids] : table.origins) {
    if (instruction >= steps.size() || ids.empty()) continue;
    steps[instruction].layer = names[ids.front()].substr(0, kMaxNameBytes);
    steps[instruction].layer_id = ids.front();
  }
  return steps;
}

// "weights", "input 0, output 1", "state", or "scratch".
std::string ContentsOf(const npubin_meta& meta, uint32_t segment) {
  std::string contents = meta.weight_size > 0 && meta.weight_seg_idx == segment ? ", weights" : "";
  for (const Side side : {Side::kInput, Side::kOutput}) {
    const std::vector<model::TensorInfo> tensors = model::TensorsOf(meta, side);
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i].segment != segment) continue;
      contents += fmt::format(", {} {}", side == Side::kInput ? "input" : "output", i);
    }
  }
  if (model::StateSegment(meta) == segment) contents += ", state";
  return contents.empty() ? "scratch" : contents.substr(2);
}

uint64_t TotalMacs(std::span<const Step> steps) {
  uint64_t macs = 0;
  for (const Step& step : steps) macs += step.work.macs;
  return macs;
}

// The name in the source model, which files of other compilers and of release 0.1 lack.
std::optional<std::string> EdgeName(const npubin_meta& meta, const model::LayerTable& table,
                                    Side side, size_t index) {
  if (table.edges.size() != size_t{meta.input_seg_num} + meta.output_seg_num) return std::nullopt;
  return table.edges[side == Side::kInput ? index : meta.input_seg_num + index].name;
}

void PrintTensors(const npubin_meta& meta, const model::LayerTable& table, Side side) {
  constexpr auto kRow = "{:>6}  {:<16} {:<8} {:<6} {:>12} {:>10} {:>8} {:>7} {:>10}  {}\n";
  fmt::print("\n");
  fmt::print(kRow, side == Side::kInput ? "Input" : "Output", "shape", "type", "layout", "scale",
             "zero point", "segment", "offset", "bytes", "name");
  for (size_t i = 0; const model::TensorInfo& tensor : model::TensorsOf(meta, side)) {
    const std::string name = LayerText(EdgeName(meta, table, side, i).value_or("-"));
    fmt::print(kRow, i++, toolkit::ShapeText(tensor.dims), model::TypeName(tensor.type),
               model::LayoutName(tensor.layout), fmt::format("{:.6g}", tensor.scale),
               tensor.zero_point, tensor.segment, tensor.offset, model::StoredSize(tensor), name);
  }
}

void PrintSteps(std::span<const Step> steps) {
  constexpr auto kRow = "{:>5}  {:<26} {:<4} {:<15} {:<15} {:>11} {:>10}  {}\n";
  fmt::print(kRow, "#", "instruction", "unit", "input", "output", "MACs", "scale", "layer");
  for (int i = 0; const auto& [work, layer, layer_id, result] : steps) {
    fmt::print(kRow, i++, work.name, UnitName(work.unit),
               toolkit::ShapeText(Dims(work.input_shape)),
               toolkit::ShapeText(Dims(work.output_shape)), work.macs,
               result ? fmt::format("{:.4g}", result->scale) : "-", LayerText(layer));
  }
  fmt::print("\n{} instructions, {} MACs\n", steps.size(), TotalMacs(steps));
}

void PrintAsText(const model::Tvn& tvn, std::span<const Step> steps,
                 const model::LayerTable& table) {
  const npubin_meta& meta = tvn.meta;
  fmt::print("Model: {}\nSize:  {} (program {}, weights {})\n", Printable(FieldText(meta.name)),
             FormatBytes(meta.size), FormatBytes(meta.program_size), FormatBytes(meta.weight_size));
  PrintTensors(meta, table, Side::kInput);
  PrintTensors(meta, table, Side::kOutput);
  fmt::print("\nSegment {:>10}  contents\n", "bytes");
  for (uint32_t i = 0; i < meta.segment_num; ++i) {
    fmt::print("{:>7} {:>10}  {}\n", i, meta.segment_size[i], ContentsOf(meta, i));
  }
  fmt::print("\n");
  if (model::IsOwnProgram(tvn.program)) {
    PrintSteps(steps);
    const BeyondChip& beyond = table.beyond_chip;
    if (!beyond.operators.empty()) {
      const uint64_t kept = sim::MacsBeforeMissingLayers(tvn).value_or(0);
      fmt::print("\n{}", BeyondChipText(beyond, {kept, TotalMacs(steps)}));
    }
  } else {
    fmt::print("The program is from another compiler: it cannot be listed, and needs mRPsim.\n");
  }
}

Json TensorsJson(const npubin_meta& meta, const model::LayerTable& table, Side side) {
  Json tensors = Json::array();
  for (const model::TensorInfo& tensor : model::TensorsOf(meta, side)) {
    const std::optional<std::string> name = EdgeName(meta, table, side, tensors.size());
    tensors.push_back({{"shape", tensor.dims},
                       {"type", model::TypeName(tensor.type)},
                       {"layout", model::LayoutName(tensor.layout)},
                       {"scale", tensor.scale},
                       {"zero_point", tensor.zero_point},
                       {"segment", tensor.segment},
                       {"offset", tensor.offset},
                       {"bytes", model::StoredSize(tensor)},
                       {"name", name ? Json(*name) : Json()}});
  }
  return tensors;
}

Json ExtentJson(const model::Extent& extent) {
  if (extent.bytes == 0) return nullptr;
  return {{"segment", extent.segment}, {"offset", extent.offset}, {"bytes", extent.bytes}};
}

Json StepJson(const Step& step) {
  const model::Workload& work = step.work;
  Json inputs = Json::array();
  for (const model::Extent& input : work.inputs) {
    if (input.bytes > 0) inputs.push_back(ExtentJson(input));
  }
  return {{"name", work.name},
          {"opcode", work.opcode},
          {"unit", UnitName(work.unit)},
          {"layer", step.layer},
          {"scale", step.result ? Json(step.result->scale) : Json()},
          {"zero_point", step.result ? Json(step.result->zero_point) : Json()},
          {"input_shape", Dims(work.input_shape)},
          {"output_shape", Dims(work.output_shape)},
          {"window", {work.window_height, work.window_width}},
          {"stride", {work.stride_height, work.stride_width}},
          {"macs", work.macs},
          {"inputs", inputs},
          {"weights", ExtentJson(work.weights)},
          {"output", ExtentJson(work.output)}};
}

Json BeyondChipJson(const BeyondChip& beyond) {
  Json layers = Json::array();
  for (const auto& [id, name] : beyond.operators) {
    layers.push_back({{"op_index", id}, {"op_name", name}});
  }
  return {{"layers", layers}, {"outputs", beyond.outputs.empty() ? Json() : Json(beyond.outputs)}};
}

void PrintAsJson(const model::Tvn& tvn, std::span<const Step> steps,
                 const model::LayerTable& table) {
  const npubin_meta& meta = tvn.meta;
  Json segments = Json::array();
  for (uint32_t i = 0; i < meta.segment_num; ++i) {
    segments.push_back({{"bytes", meta.segment_size[i]}, {"contents", ContentsOf(meta, i)}});
  }
  Json instructions = model::IsOwnProgram(tvn.program) ? Json::array() : Json();
  for (const Step& step : steps) instructions.push_back(StepJson(step));
  PrintJson({{"version", kJsonVersion},
             {"name", FieldText(meta.name)},
             {"size", meta.size},
             {"program_size", meta.program_size},
             {"weight_size", meta.weight_size},
             {"macs", instructions.is_null() ? Json() : Json(TotalMacs(steps))},
             {"inputs", TensorsJson(meta, table, Side::kInput)},
             {"outputs", TensorsJson(meta, table, Side::kOutput)},
             {"segments", segments},
             {"instructions", instructions},
             {"beyond_chip", instructions.is_null() ? Json() : BeyondChipJson(table.beyond_chip)}});
}

class Inspect : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return model_flags_.After({{"MODEL", &path_, "A .tvn, .tflite or .circle file", "", true},
                               {"--json", &json_, "Print JSON"}});
  }

  Result<int> Run() override {
    const Bytes file = TRY(ReadFile(path_, model::kMaxTvnBytes));
    const auto loaded = toolkit::ToTvn(path_, file, TRY(model_flags_.ToOptions()));
    if (!loaded) return FailToCompile(path_, loaded.error());
    const model::Compiled& compiled = *loaded;
    PrintWarnings(path_, compiled.warnings);
    const model::Tvn tvn = TRY(model::ParseTvn(compiled.tvn));
    const auto table = model::DecodeLayerTable(tvn.extended).value_or(model::LayerTable{});
    std::vector<Step> steps = TRY(ListSteps(tvn, table));
    AddScales(steps, file, model_flags_.signature);
    if (json_) {
      PrintAsJson(tvn, steps, table);
    } else {
      PrintAsText(tvn, steps, table);
    }
    return 0;
  }

 private:
  std::string path_;
  bool json_ = false;
  ModelFlags model_flags_;
};

}  // namespace

std::unique_ptr<Command> MakeInspect() { return std::make_unique<Inspect>(); }

}  // namespace trinity::cli
