#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/load_model.h"
#include "cli/nnpackage.h"
#include "compiler/macs.h"
#include "compiler/wording.h"
#include "emul/sim/timing/timing.h"
#include "model/tvn.h"
#include "profile/report/text_table.h"
#include "toolkit/model_file.h"

namespace trinity::cli {
namespace {

using profile::Grouped;

// For each part; the CPU's have none.
using PartCycles = std::vector<std::optional<uint64_t>>;

Result<profile::Machine> MachineOfFirstDevice(const Settings& settings) {
  const profile::Machine machine = sim::BuiltInMachine(settings.TopsOf(0));
  if (settings.machine_file.empty()) return machine;
  return profile::ReadMachineFile(settings.machine_file, machine);
}

Result<PartCycles> EstimateCycles(const model::Package& package, const profile::Machine& machine) {
  PartCycles cycles(package.parts.size());
  for (size_t i = 0; i < cycles.size(); ++i) {
    if (!package.parts[i].on_npu) continue;
    const model::Tvn tvn = TRY(model::ParseTvn(package.parts[i].file));
    const model::Program program = TRY(model::DecodeProgram(tvn.program));
    cycles[i] = sim::EstimateProfile(program, BytesOf(tvn.meta), {}, machine).total_cycles;
  }
  return cycles;
}

uint64_t MacsOfAll(const model::Package& package) {
  uint64_t macs = 0;
  for (const model::Part& part : package.parts) macs += part.macs;
  return macs;
}

std::string ReasonsText(const model::Package& package) {
  constexpr size_t kMostLinesForPart = 20;
  std::string text;
  for (size_t i = 0; i < package.parts.size(); ++i) {
    const model::Part& part = package.parts[i];
    if (part.on_npu) continue;
    text += fmt::format("\n{} runs on the CPU:\n", FileNameOf(package, i));
    if (part.reasons.empty()) text += "  It only suits tensors to the NPU's types and shapes.\n";
    for (size_t line = 0; line < std::min(part.reasons.size(), kMostLinesForPart); ++line) {
      const auto& [name, reason, layers] = part.reasons[line];
      text += fmt::format("  {}: {}\n", model::OperatorsText(name, layers), reason);
    }
    if (part.reasons.size() > kMostLinesForPart) {
      text += fmt::format("  and {} more, which --json lists\n",
                          part.reasons.size() - kMostLinesForPart);
    }
  }
  return text;
}

std::string PlanText(const model::Package& package, const PartCycles& cycles) {
  const uint64_t all_macs = MacsOfAll(package);
  uint64_t npu_macs = 0;
  uint64_t npu_cycles = 0;
  uint64_t npu_bytes = 0;
  profile::TextTable table("<<>>>>>>");
  table.Add({"Part", "Runs on", "Operators", "MACs", "Share", "Cycles", "Bytes in", "Bytes out"});
  for (size_t i = 0; i < package.parts.size(); ++i) {
    const model::Part& part = package.parts[i];
    const std::optional<uint64_t> its_cycles = cycles[i];
    table.Add({FileNameOf(package, i), part.on_npu ? "NPU" : "CPU", Grouped(part.operators),
               Grouped(part.macs), model::ShareText(part.macs, all_macs),
               its_cycles ? Grouped(*its_cycles) : "-", Grouped(part.bytes_in),
               Grouped(part.bytes_out)});
    if (!its_cycles) continue;
    npu_macs += part.macs;
    npu_cycles += *its_cycles;
    npu_bytes += part.bytes_in + part.bytes_out;
  }
  std::string text = table.Text() + ReasonsText(package);
  if (npu_bytes == 0) return text;
  const std::string share =
      all_macs == 0 ? "its work" : model::ShareText(npu_macs, all_macs) + " of the MACs";
  return fmt::format(
      "{}\nThe NPU does {} in an estimated {} cycles, and {} bytes cross to and from it.\n", text,
      share, Grouped(npu_cycles), Grouped(npu_bytes));
}

Json PlanJson(const model::Package& package, const PartCycles& cycles) {
  const auto all_macs = static_cast<double>(std::max<uint64_t>(MacsOfAll(package), 1));
  Json parts = Json::array();
  for (size_t i = 0; i < package.parts.size(); ++i) {
    const model::Part& part = package.parts[i];
    const std::optional<uint64_t> its_cycles = cycles[i];
    Json reasons = Json::array();
    for (const auto& [name, reason, layers] : part.reasons) {
      reasons.push_back({{"operator", name}, {"indices", layers}, {"reason", reason}});
    }
    parts.push_back({{"file", FileNameOf(package, i)},
                     {"runs_on", part.on_npu ? "npu" : "cpu"},
                     {"operators", part.operators},
                     {"macs", part.macs},
                     {"share_of_macs", static_cast<double>(part.macs) / all_macs},
                     {"cycles", its_cycles ? Json(*its_cycles) : Json()},
                     {"bytes_in", part.bytes_in},
                     {"bytes_out", part.bytes_out},
                     {"reasons", reasons}});
  }
  return {{"version", kJsonVersion}, {"parts", parts}};
}

class Split : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return model_flags_.After({{"MODEL", &source_, "A .tflite or .circle model", "", true},
                               {"-o,--output", &folder_, "The package's folder", "DIR", true},
                               {"--json", &json_, "Print the plan as JSON"},
                               ConfigArgument(settings_),
                               SetArgument(settings_)});
  }

  Result<int> Run() override {
    const profile::Machine machine = TRY(MachineOfFirstDevice(TRY(LoadSettings(settings_))));
    model::CompileOptions options = TRY(model_flags_.ToOptions());
    options.name = toolkit::DefaultName(source_);
    const Bytes source = TRY(ReadFile(source_, model::kMaxTfliteBytes));
    const auto package = model::SplitModel(source, options);
    if (!package) return FailToCompile(source_, package.error());
    const PartCycles cycles = TRY(EstimateCycles(*package, machine));
    TRY(WriteNnpackage(folder_, *package, source_));

    std::vector<model::Diagnostic> warnings = package->warnings;
    if (std::ranges::none_of(package->parts, &model::Part::on_npu)) {
      warnings.push_back({"no part of it runs on the NPU"});
    }
    PrintWarnings(source_, warnings);
    fmt::print("{}", json_ ? JsonText(PlanJson(*package, cycles)) : PlanText(*package, cycles));
    return 0;
  }

 private:
  std::string source_;
  std::string folder_;
  bool json_ = false;
  SettingsFlags settings_;
  ModelFlags model_flags_;
};

}  // namespace

std::unique_ptr<Command> MakeSplit() { return std::make_unique<Split>(); }

}  // namespace trinity::cli
