#include "host/run_watch.h"

#include <algorithm>

#include "base/text.h"
#include "host/dma_bufs.h"

namespace trinity::host {
namespace {

// A small model could otherwise finish before the application gets to its early read.
constexpr std::chrono::milliseconds kShortestWatchedRun{2};

std::string TitleOf(const char* side, size_t index, const DeviceModel& model) {
  return fmt::format("{} {} of model {} \"{}\"", side, index, model.library_id(),
                     FieldText(model.meta().name));
}

void Declare(const Run& run, bool is_blocking, const CallSite& site) {
  trinity_emul_note note = NewNote(TRINITY_EMUL_NOTE_RUN);
  note.req_id = run.id;
  note.model_id = run.model->driver_id();
  note.is_blocking = is_blocking ? 1 : 0;
  for (const bool is_output : {true, false}) {
    const std::vector<Operand>& operands = is_output ? run.operands.outputs : run.operands.inputs;
    for (size_t i = 0; i < operands.size(); ++i) {
      const Region& region = operands[i].region;
      // A non-blocking run takes a copy of the inputs that are not on the device.
      const bool is_copied = region.heap || (!region.device && !is_output && !is_blocking);
      if (region.bytes.empty() || is_copied) continue;
      note.operands[note.num_operands++] = {
          region.device ? region.device->fd() : -1, static_cast<uint16_t>(i), is_output,
          region.device ? region.DeviceOffset() : reinterpret_cast<uintptr_t>(region.bytes.data()),
          operands[i].conversion.CallerSize()};
    }
  }
  SendNote(*run.model->node(), note, site);
}

void CheckInputs(const Run& run, const CallSite& site) {
  for (size_t i = 0; const Operand& input : run.operands.inputs) {
    const size_t index = i++;
    if (const auto buffer = BufferWatch::Of(input.region)) buffer->CheckInput(input.region);
    const Result<Cleanup> access = BeginAccess(input.region, /*writes=*/false);
    if (!access) continue;
    const std::string saturation = input.conversion.DescribeSaturation(input.region.bytes);
    if (saturation.empty()) continue;
    const std::string title = TitleOf("input", index, *run.model);
    ReportMistake(*run.model->node(),
                  {.kind = TRINITY_EMUL_SATURATED_INPUT,
                   .subject = title,
                   .message = fmt::format("The run has {}, and {}.", title, saturation),
                   .advice = "scale the values as the model was trained, such as pixels to 0..1."},
                  site);
  }
}

}  // namespace

std::shared_ptr<RunWatch> RunWatch::Begin(const Run& run, bool is_blocking) {
  return HasChecks(*run.model->node()) ? std::make_shared<RunWatch>(run, is_blocking) : nullptr;
}

RunWatch::RunWatch(const Run& run, bool is_blocking) : node_(run.model->node()), req_id_(run.id) {
  const CallSite site = CurrentCall();
  Declare(run, is_blocking, site);
  CheckInputs(run, site);
  for (size_t i = 0; i < run.operands.outputs.size(); ++i) {
    Region region = run.operands.outputs[i].region;
    std::shared_ptr<BufferWatch> buffer = BufferWatch::Of(region);
    if (!buffer) continue;
    // The rest of a roomy buffer stays the application's.
    region.bytes = region.bytes.first(run.operands.outputs[i].conversion.CallerSize());
    const bool is_also_input = std::ranges::any_of(
        run.operands.inputs, [&](const Operand& input) { return Overlap(input.region, region); });
    BufferWatch::Output output{region, req_id_, TitleOf("output", i, *run.model), site};
    if (buffer->BeginOutput(output, is_also_input) && !is_blocking) {
      earliest_end_ = std::chrono::steady_clock::now() + kShortestWatchedRun;
    }
    outputs_.emplace_back(std::move(buffer), std::move(output));
  }
}

void RunWatch::End(bool has_failed) {
  std::this_thread::sleep_until(earliest_end_);
  Finish(has_failed);
}

void RunWatch::Finish(bool has_failed) {
  const SharedNode node = std::exchange(node_, nullptr);
  if (!node) return;
  for (const auto& [buffer, output] : outputs_) buffer->EndOutput(output, has_failed);
  trinity_emul_note note = NewNote(TRINITY_EMUL_NOTE_RUN_ENDED);
  note.req_id = req_id_;
  SendNote(*node, note, {});
}

}  // namespace trinity::host
