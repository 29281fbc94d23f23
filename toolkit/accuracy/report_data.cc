// The forms that hold every figure: JSON, CSV, and the page, which draws itself from the JSON.
#include <accuracy_page.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "profile/report/csv_text.h"
#include "profile/report/json_text.h"
#include "toolkit/accuracy/report.h"
#include "toolkit/json_text.h"

namespace trinity::toolkit {
namespace {

// Members may be added under it, but never changed.
constexpr int kAccuracyVersion = 1;

template <class T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

std::string NameOfCause(const Cause& cause) {
  constexpr std::array kNames{"one-channel", "too-narrow", "too-wide", "unlike-inputs"};
  return kNames[static_cast<size_t>(cause.kind)];
}

// The members that are also the columns of the CSV.
Json LayerFigures(const LayerAccuracy& layer) {
  const RangeUse use = layer.use.value_or(RangeUse());
  const auto if_quantized = [&](auto figure) { return layer.use ? Json(figure) : Json(); };
  return {{"name", layer.name},
          {"op_name", layer.operator_name},
          {"op_index", OrNull(layer.op_index)},
          {"position", layer.position},
          {"type", model::NameOf(layer.form.type)},
          {"snr_db", OrNull(layer.snr_db)},
          {"snr_alone_db", OrNull(layer.snr_alone_db)},
          {"scale", if_quantized(layer.form.scale)},
          {"zero_point", if_quantized(layer.form.zero_point)},
          {"range_min", if_quantized(use.range.low)},
          {"range_max", if_quantized(use.range.high)},
          {"seen_min", if_quantized(use.seen.low)},
          {"seen_max", if_quantized(use.seen.high)},
          {"levels", if_quantized(use.levels)},
          {"levels_used", if_quantized(use.levels_used)},
          {"share_at_zero", if_quantized(use.share_at_zero)},
          {"share_saturated", if_quantized(use.share_saturated)}};
}

Json LayerJson(const LayerAccuracy& layer) {
  Json json = LayerFigures(layer);
  json["causes"] = Json::array();
  for (const Cause& cause : layer.causes) {
    json["causes"].push_back({{"kind", NameOfCause(cause)}, {"text", cause.text}});
  }
  return json;
}

Json ScoresJson(const Scores& scores) {
  Json outputs = Json::array();
  for (const auto& [name, snr_db] : scores.outputs) {
    outputs.push_back({{"name", name}, {"snr_db", OrNull(snr_db)}});
  }
  return {
      {"agreement", OrNull(scores.agreement)}, {"top1", OrNull(scores.top1)}, {"outputs", outputs}};
}

Json QuantConfigJson(const AccuracyReport& report) {
  if (!report.trade || report.trade->one_granularity.empty()) return nullptr;
  Json layers = Json::array();
  for (const std::string& name : report.trade->layers) {
    layers.push_back({{"name", name}, {"dtype", "int16"}, {"granularity", "channel"}});
  }
  // Those that a mixed model already has stay.
  for (const LayerAccuracy& layer : report.layers) {
    if (layer.form.type != model::ElementType::kInt16 || !layer.op_index ||
        layer.operator_name == "QUANTIZE" ||
        std::ranges::count(report.trade->layers, layer.name) != 0) {
      continue;
    }
    layers.push_back({{"name", layer.name}, {"dtype", "int16"}, {"granularity", "channel"}});
  }
  return {{"default_quantization_dtype", "uint8"},
          {"default_granularity", report.trade->one_granularity},
          {"layers", layers}};
}

Json TradeJson(const AccuracyReport& report) {
  if (!report.trade) return nullptr;
  Json json{{"layers", report.trade->layers}};
  json.update(ScoresJson(report.trade->expected));
  json["cycles"] = OrNull(report.trade->cycles);
  json["quant_config"] = QuantConfigJson(report);
  return json;
}

Json ReportJson(const AccuracyReport& report) {
  constexpr std::array kBaselines{"dequantized", "float", "quantized"};
  Json json{{"version", kAccuracyVersion},
            {"model", report.model},
            {"baseline", kBaselines[static_cast<size_t>(report.baseline)]},
            {"reference", report.reference.empty() ? Json() : Json(report.reference)},
            {"inputs", report.inputs},
            {"sampled_inputs", report.sampled_inputs},
            {"pixel_range", report.pixels ? Json(PairsOf(report.pixels->range)) : Json()}};
  json.update(ScoresJson(report.scores));
  json["top1_baseline"] = OrNull(report.scores.top1_baseline);
  json["cycles"] = report.cycles;
  json["trade"] = TradeJson(report);
  json["notes"] = report.notes;
  json["notes"].insert(json["notes"].begin(), "The baseline is " + BaselineSentence(report) + ".");
  json["unpaired"] = json["layers"] = Json::array();
  for (const LayerAccuracy& layer : report.layers) {
    if (!layer.is_paired) json["unpaired"].push_back(layer.name);
    json["layers"].push_back(LayerJson(layer));
  }
  return json;
}

}  // namespace

std::string OneQuantConfig(const AccuracyReport& report) {
  const Json config = QuantConfigJson(report);
  return config.is_null() ? "" : JsonText(config, -1);
}

std::string AccuracyJson(const AccuracyReport& report) { return JsonText(ReportJson(report)); }

std::string AccuracyCsv(const AccuracyReport& report) {
  std::string csv;
  const Json columns = LayerFigures({});
  for (const auto& column : columns.items()) csv += column.key() + ',';
  csv += "causes\n";
  for (const LayerAccuracy& layer : report.layers) {
    for (const Json& figure : LayerFigures(layer)) {
      if (figure.is_string()) csv += profile::CsvText(figure.get<std::string>());
      if (figure.is_number()) csv += figure.dump();
      csv += ',';
    }
    for (const Cause& cause : layer.causes) {
      csv += (&cause == layer.causes.data() ? "" : " ") + NameOfCause(cause);
    }
    csv += '\n';
  }
  return csv;
}

std::string AccuracyPage(const AccuracyReport& report) {
  Json json = ReportJson(report);
  json["model"] = Printable(report.model);
  json["pixels"] = report.pixels ? Describe(*report.pixels) : "";
  json["trade_text"] = TradeSentence(report);
  for (size_t i = 0; i < report.layers.size(); ++i) {
    const LayerAccuracy& layer = report.layers[i];
    json["layers"][i]["short_name"] = LayerText(layer.name);
    json["layers"][i]["histogram"] = layer.use ? Json(layer.use->histogram) : Json();
  }
  return profile::FillPage(kAccuracyPage, json);
}

}  // namespace trinity::toolkit
