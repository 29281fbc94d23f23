#include "cli/model_flags.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "toolkit/diagnostics.h"

namespace trinity::cli {
namespace {

std::vector<std::string> PartsOf(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

std::vector<std::string> NamesIn(const std::vector<std::string>& lists) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    for (std::string& name : PartsOf(list, ',')) names.push_back(std::move(name));
  }
  return names;
}

Result<std::vector<int64_t>> ParseInputShape(const std::string& text) {
  std::vector<int64_t> shape;
  if (text == "scalar") return shape;
  for (const std::string& part : PartsOf(text, 'x')) {
    const uint64_t size = ParseUnsigned(part).value_or(0);
    if (size == 0 || size > INT32_MAX) {
      return Fail(EINVAL, "--input-shape is \"{}\", but must be positive sizes such as 1x360x640x3",
                  text);
    }
    shape.push_back(static_cast<int64_t>(size));
  }
  return shape;
}

}  // namespace

std::vector<Argument> ModelFlags::After(std::vector<Argument> arguments) {
  arguments.push_back({"--input-shape", &input_shapes,
                       "The shape of a source model's input, such as 1x360x640x3; once for each",
                       "SHAPE"});
  arguments.push_back(
      {"--signature", &signature, "Which of a source model's graphs to take", "NAME"});
  arguments.push_back({"--inputs", &inputs,
                       "Start the model at these tensors, given by name or number", "NAME,..."});
  arguments.push_back({"--outputs", &outputs,
                       "End a source model at these tensors, given by name or number", "NAME,..."});
  return arguments;
}

Status ModelFlags::RequireNone() const {
  if (input_shapes.empty() && signature.empty() && inputs.empty() && outputs.empty()) return {};
  return Fail(
      EINVAL,
      "--input-shape, --signature, --inputs and --outputs need the .tflite or .circle file");
}

Result<model::CompileOptions> ModelFlags::ToOptions() const {
  model::CompileOptions options{.signature = signature};
  for (const std::string& text : input_shapes) {
    options.input_shapes.push_back(TRY(ParseInputShape(text)));
  }
  options.inputs = NamesIn(inputs);
  options.outputs = NamesIn(outputs);
  return options;
}

void PrintWarnings(const std::string& path, std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) {
    fmt::print(stderr, "triv2: warning: {}: {}\n", Printable(path), warning);
  }
}

void PrintWarnings(const std::string& path, std::span<const model::Diagnostic> warnings) {
  for (const model::Diagnostic& warning : warnings) {
    PrintWarnings(path, std::array{toolkit::Worded(warning, AsFlag)});
  }
}

std::string AsFlag(const model::Remedy& remedy) {
  const auto with_values = [&](std::string_view flag) {
    return fmt::format("{}{}{}", flag, remedy.values.empty() ? "" : " ",
                       fmt::join(remedy.values, ","));
  };
  switch (remedy.setting) {
    case model::Setting::kInputShapes:
      return with_values("--input-shape");
    case model::Setting::kSignature:
      return with_values("--signature");
    case model::Setting::kOutputs:
      return with_values("--outputs");
    case model::Setting::kEdgeTypes:
      return with_values("--io");
  }
  return "";
}

std::string BeyondChipText(const model::LayerTable::BeyondChip& beyond, model::KeptMacs before) {
  const std::optional<model::Diagnostic> note = model::DescribeBeyondChip(beyond, before);
  return note ? toolkit::Worded(*note, AsFlag) + "\n" : "";
}

}  // namespace trinity::cli
