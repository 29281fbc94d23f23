#include "cli/infer_report.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "cli/json_output.h"
#include "profile/rec_file.h"
#include "profile/report/report.h"
#include "toolkit/shape_text.h"

namespace trinity::cli {
namespace {

// The library's figure for a layer counts overlapping transfers in full. The figures that add up to
// the request come from its .rec file, as those of `triv2 profile` do.
std::optional<profile::Profile> ReadRecords(const host::RunProfile& run) {
  Result<profile::Profile> records = profile::ReadRecFile(run.path);
  return records ? std::optional(*std::move(records)) : std::nullopt;
}

void PrintOutput(size_t index, const OutputReport& output) {
  fmt::print("\nOutput {}: {} of {}, from {:.6g} to {:.6g}, in {}\n", index,
             toolkit::ShapeText(output.tensor.dims), model::TypeName(output.tensor.type),
             output.min, output.max, Printable(output.file));
  if (output.top.empty()) return;
  fmt::print("  {:>6}  {:>10}{}\n", "index", "value", output.top[0].label ? "  label" : "");
  for (const OutputReport::Score& score : output.top) {
    fmt::print("  {:>6}  {:>10.4f}{}\n", score.index, score.value,
               score.label ? "  " + Printable(*score.label) : "");
  }
}

void PrintProfile(int req_id, const host::RunProfile& profile) {
  fmt::print("\nProfile of request {} (estimates, not checked against silicon)\n", req_id);
  fmt::print("  {} cycles", profile.total_cycles);
  if (profile.input_footprint >= 0 && profile.output_footprint >= 0) {
    fmt::print(", DRAM footprint {} in and {} out", FormatBytes(profile.input_footprint),
               FormatBytes(profile.output_footprint));
  }
  fmt::print("\n");
  const std::optional<profile::Profile> records = ReadRecords(profile);
  if (!records || records->records.empty()) return;
  const profile::Report report(*records, profile::Level::kLayer);
  fmt::print("  The slowest of {} layers, in cycles:\n", report.rows().size());
  for (const size_t index : report.Slowest()) {
    const profile::Row& row = report.rows()[index];
    fmt::print("  {:>10}  {}\n", row.cycles, LayerText(row.name));
  }
  if (!records->advice.empty()) fmt::print("  `triv2 profile` has advice on making it faster.\n");
}

Json ToJson(const InputReport& input) {
  const std::optional<toolkit::PixelScale>& pixels = input.pixels;
  return {{"file", input.file},
          {"pixel_range", pixels ? Json(toolkit::PairsOf(pixels->range)) : Json()},
          {"pixel_range_from", pixels ? Json(toolkit::OriginName(pixels->origin)) : Json()}};
}

Json ToJson(const OutputReport& output) {
  Json top = Json::array();
  for (const OutputReport::Score& score : output.top) {
    top.push_back({{"index", score.index}, {"value", score.value}});
    if (score.label) top.back()["label"] = *score.label;
  }
  return {{"file", output.file},
          {"shape", output.tensor.dims},
          {"type", model::TypeName(output.tensor.type)},
          {"scale", output.tensor.scale},
          {"zero_point", output.tensor.zero_point},
          {"min", output.min},
          {"max", output.max},
          {"top", top}};
}

Json ToJson(const host::RunProfile& profile) {
  const std::optional<profile::Profile> records = ReadRecords(profile);
  std::optional<profile::Report> report;
  if (records) report.emplace(*records, profile::Level::kLayer);
  const auto cycles = [&](const npu_profile_layer& layer) {
    const auto instruction = static_cast<uint32_t>(layer.visa_prog_seq);
    if (!report || layer.node_id < 0 || instruction >= records->instructions.size()) return Json();
    return Json(report->rows()[report->RowOf(instruction)].cycles);
  };
  Json layers = Json::array();
  for (const npu_profile_layer& layer : profile.layers) {
    layers.push_back({{"name", FieldText(layer.name)},
                      {"running_cycles", int64_t{layer.running_cycles}},
                      {"dram_read_bytes", int64_t{layer.dram_read_bytes}},
                      {"dram_write_bytes", int64_t{layer.dram_write_bytes}},
                      {"cycles", cycles(layer)}});
  }
  return {{"estimated", true},
          {"total_cycles", profile.total_cycles},
          {"input_footprint", profile.input_footprint},
          {"output_footprint", profile.output_footprint},
          {"layers", layers}};
}

}  // namespace

bool IsListOfScores(const model::TensorInfo& tensor) {
  return std::ranges::count(tensor.dims, 1U) >= MAX_RANK - 1;
}

OutputReport SummarizeOutput(const model::TensorInfo& tensor, ByteView reals, size_t top,
                             const Labels& labels) {
  const size_t count = reals.size() / sizeof(double);
  const auto value_at = [&](size_t i) { return Load<double>(reals.subspan(i * sizeof(double))); };
  OutputReport report{.tensor = tensor, .min = NAN, .max = NAN};
  for (size_t i = 0; i < count; ++i) {
    report.min = std::fmin(report.min, value_at(i));
    report.max = std::fmax(report.max, value_at(i));
  }
  if (!IsListOfScores(tensor)) return report;

  // Ties go to the lower index. A NaN has no place in an order, so it counts as the lowest score.
  const auto rank = [&](size_t i) { return std::pair(-std::fmax(value_at(i), -HUGE_VAL), i); };
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  const std::span best = std::span(order).first(std::min(top, count));
  std::ranges::partial_sort(order, order.begin() + std::ssize(best), {}, rank);
  for (const size_t i : best) {
    report.top.push_back({i, value_at(i)});
    const double number = labels.name_values ? value_at(i) : static_cast<double>(i);
    if (number >= 0 && number < static_cast<double>(labels.names.size())) {
      report.top.back().label = labels.names[static_cast<size_t>(number)];
    }
  }
  return report;
}

void PrintAsText(const InferReport& report) {
  fmt::print("Model:  {}\nDevice: {}\nTime:   {:.3f} ms on this host{}\n", Printable(report.model),
             report.device, report.median_ms,
             report.repeat > 1 ? fmt::format(" (median of {} runs)", report.repeat) : "");
  for (const auto& [file, pixels] : report.inputs) {
    if (!pixels) continue;
    fmt::print("Pixels: {}{}\n", toolkit::Describe(*pixels),
               report.inputs.size() > 1 ? ", for " + Printable(file) : "");
  }
  for (size_t i = 0; i < report.outputs.size(); ++i) PrintOutput(i, report.outputs[i]);
  if (report.profile) PrintProfile(report.req_id, *report.profile);
  if (report.dumps_layers) {
    fmt::print("\nKeeping each layer's output slows the run, so no profile is shown.\n");
  }
}

void PrintAsJson(const InferReport& report) {
  Json inputs = Json::array();
  for (const InputReport& input : report.inputs) inputs.push_back(ToJson(input));
  Json outputs = Json::array();
  for (const OutputReport& output : report.outputs) outputs.push_back(ToJson(output));
  PrintJson({{"version", kJsonVersion},
             {"model", report.model},
             {"device", report.device},
             {"repeat", report.repeat},
             {"median_ms", report.median_ms},
             {"req_id", report.req_id},
             {"inputs", inputs},
             {"outputs", outputs},
             {"profile", report.profile ? ToJson(*report.profile) : Json()}});
}

}  // namespace trinity::cli
