#include "toolkit/accuracy/accuracy.h"

#include "python/native/reply.h"
#include "python/native/source.h"
#include "python/native/stop.h"
#include "toolkit/accuracy/progress_bar.h"
#include "toolkit/diagnostics.h"
#include "toolkit/json_text.h"

namespace trinity::python {

// Gives the report in all its forms, as JSON. `reference` may be null, and `stop_id` 0.
TRIV2_EXPORT Reply* triv2_accuracy(const Source* model, const Source* reference,
                                   const char* const* inputs, const char* pixel_range,
                                   const char* labels, const char* const* assignments,
                                   uint64_t stop_id) {
  return Answer([&]() -> Result<std::string> {
    constexpr size_t kTextWidth = 100;
    toolkit::AccuracyOptions options{.model_name = model->path,
                                     .reference_name = reference != nullptr ? reference->path : "",
                                     .compile = model->Options(),
                                     .inputs = StringsOf(inputs),
                                     .pixel_range = ParsePixelRange(pixel_range),
                                     .labels = labels};
    TRY(options.Apply(TRY(LoadSettings({"", StringsOf(assignments)}))));
    const std::stop_token stop = TRY(StopTokenOf(stop_id));
    toolkit::ProgressBar bar;
    options.progress = [&](std::string_view stage, size_t done, size_t total) -> Status {
      if (stop.stop_requested()) return Fail(ECANCELED, "it was stopped");
      bar.Show(stage, done, total);
      return {};
    };
    const Bytes model_file = TRY(model->Read());
    const Bytes reference_file = reference != nullptr ? TRY(reference->Read()) : Bytes();
    const auto report = toolkit::JudgeAccuracy(model_file, reference_file, options);
    if (!report) {
      return AskingForPixelRange({report.error().code, toolkit::Worded(report.error(), AsKeyword)});
    }
    toolkit::Json warnings = toolkit::Json::array();
    for (const model::Diagnostic& warning : report->warnings) {
      warnings.push_back(toolkit::Worded(warning, AsKeyword));
    }
    return toolkit::JsonText({{"json", AccuracyJson(*report)},
                              {"text", AccuracyText(*report, kTextWidth)},
                              {"csv", AccuracyCsv(*report)},
                              {"html", AccuracyPage(*report)},
                              {"warnings", warnings}});
  });
}

}  // namespace trinity::python
