#include "host/run.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>

#include "base/cleanup.h"
#include "base/log.h"
#include "host/c_values.h"
#include "host/dma_bufs.h"
#include "host/posted_drivers.h"
#include "host/run_watch.h"

namespace trinity::host {
namespace {

// Where each of the model's segments lies during one run.
using Segments = std::vector<Region>;

// Whether the application's buffer can be the tensor's segment, which saves the copy. A segment
// may be longer than its tensor, but only padding may reach past what the application described.
bool ServesAsSegment(const DeviceModel& model, const Operand& operand) {
  const Region& region = operand.region;
  const model::TensorInfo& tensor = operand.conversion.tensor();
  const uint32_t size = model.meta().segment_size[tensor.segment];
  // The checks would take padding for an overrun.
  const uint64_t granule = HasChecks(*model.node()) ? 1 : DATA_GRANULARITY;
  return region.device && operand.conversion.IsPlainCopy() && model.IsAloneInSegment(tensor) &&
         region.DeviceOffset() % DATA_GRANULARITY == 0 &&
         size <= RoundUp(region.bytes.size(), granule);
}

Result<Segments> PlaceSegments(const Run& run, Workspace& workspace) {
  const DeviceModel& model = *run.model;
  Segments segments(model.meta().segment_num);
  if (model.weights().device) segments[model.meta().weight_seg_idx] = model.weights();
  for (const auto* side : {&run.operands.inputs, &run.operands.outputs}) {
    for (const Operand& operand : *side) {
      if (!ServesAsSegment(model, operand)) continue;
      segments[operand.conversion.tensor().segment] = operand.region;
    }
  }
  for (size_t i = 0; i < segments.size(); ++i) {
    if (segments[i].device) continue;
    SharedBuffer& own = workspace.segments[i];
    if (!own) own = TRY(DeviceBuffer::Allocate(model.node(), model.meta().segment_size[i]));
    segments[i] = Region::Of(own);
  }
  return segments;
}

MutableByteView StoredBytes(const Segments& segments, const Operand& operand) {
  const model::TensorInfo& tensor = operand.conversion.tensor();
  return segments[tensor.segment].bytes.subspan(tensor.offset);
}

// The driver replaces the descriptors with addresses, so every run writes the table afresh.
void FillTable(const Segments& segments, MutableByteView table) {
  for (size_t i = 0; i < segments.size(); ++i) {
    const int32_t fd = segments[i].device->fd();
    const uint32_t offset = segments[i].DeviceOffset();
    std::memcpy(&table[i * sizeof fd], &fd, sizeof fd);
    std::memcpy(&table[TRIV2_SEGMENT_OFFSETS_AT + (i * sizeof offset)], &offset, sizeof offset);
  }
}

// The driver gives ECANCELED for a timeout and for a failed run alike, so only the time tells.
std::string Explain(int code, const Run& run, std::chrono::milliseconds took) {
  const npu_constraint& constraint = run.constraint;
  if (code == ECANCELED && run.model->node()->manner().device_clock != 0) {
    return fmt::format(
        "; its timeout_ms is {} on the device's clock, and the device's log has the cause",
        constraint.timeout_ms);
  }
  if (code == ECANCELED && std::cmp_less(took.count(), constraint.timeout_ms)) {
    return fmt::format("; the run failed after {} ms, and the device's log says why", took.count());
  }
  if (code == ECANCELED) {
    return fmt::format(
        "; the run took {} ms against its timeout_ms of {} (device.timeout_scale stretches that, "
        "and device.clock=device counts the chip's time instead), "
        "and the device's log has the cause",
        took.count(), constraint.timeout_ms);
  }
  return code == EFAULT ? "; the device has no firmware, which `triv2 control load` restores" : "";
}

// Sends the request. If a stop is asked for meanwhile, the thread that asks cancels it.
Result<int> SendUnlessStopped(const Run& run, trinity_ioctl_input& request) {
  const DeviceNode& node = *run.model->node();
  std::atomic<bool> is_in_call = false;
  const std::stop_callback on_stop(run.stop, [&] {
    int32_t id = run.id;
    // ENOENT means that the request has yet to arrive, or is on its way back.
    while (is_in_call) {
      const auto cancelled = node.Send(ioctls::kEmulCancel, id);
      if (cancelled || cancelled.error().code != ENOENT) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  is_in_call = true;
  const Cleanup leave([&] { is_in_call = false; });
  if (run.stop.stop_requested()) return Fail(TRINITY_EMUL_ESTOPPED, "it was not sent");
  return node.Send(ioctls::kRunInput, request);
}

Status RunInput(const Run& run, const Segments& segments, const DeviceBuffer& table,
                trinity_input_mode input_mode, trinity_output_mode output_mode) {
  FillTable(segments, table.bytes());
  trinity_ioctl_input request{.dbuf_fd = table.fd(),
                              .model_id = run.model->driver_id(),
                              .req_id = run.id,
                              .timeout_ms = run.constraint.timeout_ms,
                              .priority = run.constraint.priority,
                              .num_segments = static_cast<uint32_t>(segments.size()),
                              .input_mode = input_mode,
                              .output_mode = output_mode};
  const auto start = std::chrono::steady_clock::now();
  const auto done = SendUnlessStopped(run, request);
  if (done) return {};
  if (done.error().code == TRINITY_EMUL_ESTOPPED) {
    return Fail(ECANCELED, "request {} was stopped before it had finished, so it has no results",
                run.id);
  }
  const auto took =
      std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  return Fail(done.error().code, "request {}: {}{}", run.id, done.error().reason,
              Explain(done.error().code, run, took));
}

// Empty if the model has no state.
MutableByteView StateIn(const Segments& segments, const DeviceModel& model) {
  const std::optional<uint32_t> index = model.state_segment();
  if (!index) return {};
  return segments[*index].bytes.first(model.meta().segment_size[*index]);
}

Status RunOnce(const Run& run, const Segments& segments, const DeviceBuffer& table) {
  const bool polling = run.constraint.notimode == NPU_POLLING;
  return RunInput(run, segments, table, TRINITY_INPUT_CPU,
                  polling ? TRINITY_OUTPUT_CPU_POLL : TRINITY_OUTPUT_CPU_INTR);
}

Status RunWithState(const Run& run, const Segments& segments, const DeviceBuffer& table) {
  const MutableByteView segment = StateIn(segments, *run.model);
  ModelState& state = run.model->state();
  const Cleanup turn = TRY(state.TakeTurn(run.stop));
  state.bytes.resize(segment.size());
  std::ranges::copy(state.bytes, segment.begin());
  TRY(RunOnce(run, segments, table));
  std::ranges::copy(segment, state.bytes.begin());
  return {};
}

// Makes `attempt` again where only a posted driver has failed it.
Status Persist(const Run& run, const std::function<Status()>& attempt) {
  using namespace std::chrono_literals;
  const DeviceNode& node = *run.model->node();
  const Cleanup slot = AwaitSlot(node);
  const uint32_t timeout_ms = run.constraint.timeout_ms;
  const auto deadline =
      std::chrono::steady_clock::now() + (timeout_ms != 0 ? timeout_ms * 1ms : 4s);
  for (auto pause = 1ms;; pause = std::min(2 * pause, 32ms)) {
    const uint64_t model_id = run.model->driver_id();
    Status done = attempt();
    const int code = done ? 0 : done.error().code;
    if (code == EINVAL && run.model->RegisterAgainIfDropped(model_id)) continue;
    if (code != TRINITY_EMUL_ENOSLOT) return done;
    if (std::chrono::steady_clock::now() > deadline) {
      return Fail(ECANCELED, "request {}: other processes had all command slots until its timeout",
                  run.id);
    }
    std::this_thread::sleep_for(pause);
  }
}

void RepeatUntilStopped(const std::stop_token& stop, const Run& run, const Segments& segments,
                        const SharedBuffer& table) {
  BlockProcessSignals();
  Status done;
  while (done && !stop.stop_requested()) {
    done = Persist(run, [&] { return RunOnce(run, segments, *table); });
  }
  if (!done) log::Error("a repeating run has ended: {}", done.error().reason);
}

output_buffers AllocateOutputs(const std::vector<Operand>& outputs, const Segments& segments) {
  std::vector<Malloced<std::byte>> memory;
  for (const Operand& output : outputs) {
    const size_t size = std::min<uint64_t>(output.conversion.CallerSize(), SIZE_MAX);
    memory.push_back(Malloc<std::byte>(size));
    output.conversion.FromModel(StoredBytes(segments, output), {memory.back().get(), size});
  }
  output_buffers described{.num_buffers = static_cast<uint32_t>(outputs.size())};
  for (size_t i = 0; i < outputs.size(); ++i) {
    described.bufs[i] = {.addr = memory[i].release(),
                         .dmabuf = -1,
                         .size = outputs[i].conversion.CallerSize(),
                         .type = BUFFER_MAPPED};
  }
  return described;
}

Result<output_buffers> CollectOutputs(const Run& run, const Segments& segments) {
  if (!run.operands.given_outputs) return AllocateOutputs(run.operands.outputs, segments);
  for (const Operand& output : run.operands.outputs) {
    if (ServesAsSegment(*run.model, output)) continue;
    const Cleanup access = TRY(BeginAccess(output.region, /*writes=*/true));
    output.conversion.FromModel(StoredBytes(segments, output), output.region.bytes);
  }
  return *run.operands.given_outputs;
}

Result<output_buffers> ExecuteUnwatched(const Run& run) try {
  // After a failure it is not returned, since a run that timed out may still be writing to it.
  Workspace workspace = TRY(run.model->TakeWorkspace());
  const Segments segments = TRY(PlaceSegments(run, workspace));
  for (const Operand& input : run.operands.inputs) {
    if (ServesAsSegment(*run.model, input)) continue;
    const Cleanup access = TRY(BeginAccess(input.region, /*writes=*/false));
    input.conversion.ToModel(input.region.bytes, StoredBytes(segments, input));
  }
  const auto attempt = [&] {
    return run.model->state_segment() ? RunWithState(run, segments, *workspace.table)
                                      : RunOnce(run, segments, *workspace.table);
  };
  TRY(HasPostedDriver(*run.model->node()) ? Persist(run, attempt) : attempt());
  const output_buffers outputs = TRY(CollectOutputs(run, segments));
  run.model->ReturnWorkspace(std::move(workspace));
  return outputs;
} catch (const std::bad_alloc&) {
  return Fail(ENOMEM, "request {}: out of memory", run.id);
}

}  // namespace

void AskForExactEndings(const DeviceNode& node) {
  uint32_t on = 1;
  std::ignore = node.Send(ioctls::kEmulExactEndings, on);  // hardware lacks the command
}

Result<output_buffers> Execute(const Run& run) {
  Result<output_buffers> outputs = ExecuteUnwatched(run);
  if (run.watch) run.watch->End(/*has_failed=*/!outputs);
  if (run.profile && outputs) run.profile->is_ready = true;
  return outputs;
}

Result<Repetition> StartRepeating(const Run& run) {
  Workspace workspace = TRY(run.model->TakeWorkspace());
  const Segments segments = TRY(PlaceSegments(run, workspace));
  std::ranges::fill(StateIn(segments, *run.model), std::byte{0});
  if (HasPostedDriver(*run.model->node())) {
    return Repetition{workspace, std::jthread(RepeatUntilStopped, run, segments, workspace.table)};
  }
  TRY(RunInput(run, segments, *workspace.table, TRINITY_INPUT_HW, TRINITY_OUTPUT_HW));
  return Repetition{std::move(workspace)};
}

void BlockProcessSignals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP}) {
    sigdelset(&signals, fault);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace trinity::host
