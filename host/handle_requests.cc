// The life cycle of a handle's requests.
#include "host/handle.h"

#include "base/cleanup.h"
#include "host/output_ownership.h"
#include "host/posted_drivers.h"
#include "host/run_watch.h"

namespace trinity::host {

using model::Side;

namespace {

Result<output_buffers> ExecuteInTurn(const Run& run, RunQueue& queue) {
  if (run.model->state_segment()) TRY(queue.AwaitRunsOf(*run.model, run.stop));
  return Execute(run);
}

}  // namespace

Result<int> Handle::CreateRequest(uint32_t model_id) {
  TRY(CopyOfModel(model_id));
  const int req_id = TRY(NextRequestId());
  const std::scoped_lock lock(mutex_);
  requests_.emplace(req_id, Request{.model_id = model_id});
  return req_id;
}

Result<uint32_t> Handle::ModelOf(int req_id) {
  const std::scoped_lock lock(mutex_);
  return TRY(FindRequest(req_id))->model_id;
}

Status Handle::SetData(int req_id, const RequestData& data) {
  const Model model = TRY(CopyOfModel(TRY(ModelOf(req_id))));
  const DeviceModel& device = *model.device;
  const Formats in = TRY(ParseFormats(device, Side::kInput, data.input_info, model.input_formats));
  const Formats out =
      TRY(ParseFormats(device, Side::kOutput, data.output_info, model.output_formats));
  Operands operands{.inputs = TRY(BindInputs(device, buffers_, *data.inputs, in))};
  TRY(BindOutputs(device, buffers_, data.outputs, out, operands));

  const std::scoped_lock lock(mutex_);
  Request& request = *TRY(FindRequest(req_id));
  request.operands = std::move(operands);
  request.outputs = data.outputs;
  return {};
}

Status Handle::SetOptions(int req_id, const RequestOptions& options) {
  if (options.constraint) TRY(CheckConstraint(*options.constraint));
  const std::scoped_lock lock(mutex_);
  Request& request = *TRY(FindRequest(req_id));
  request.callback = options.callback.value_or(request.callback);
  request.mode = options.mode.value_or(request.mode);
  if (options.constraint) request.constraint = options.constraint;
  request.stop = options.stop.value_or(request.stop);
  return {};
}

Status Handle::Submit(int req_id, std::optional<npu_async_mode> drop_mode) {
  std::unique_lock lock(mutex_);
  Request& request = *TRY(FindRequest(req_id));
  const Model& model = *TRY(FindModel(request.model_id));
  if (!request.operands) return Fail(EINVAL, "request {} needs setNPU_requestData first", req_id);
  if (request.in_call || queue_.IsUnfinished(req_id)) {
    return Fail(EBUSY, "request {} is still running", req_id);
  }
  const bool blocking = request.mode == NPU_INFER_BLOCKING;
  const Callback callback = request.callback;
  output_buffers* const recipient =
      blocking && !request.operands->given_outputs ? request.outputs : nullptr;
  if (!request.operands->given_outputs && recipient == nullptr && callback.function == nullptr) {
    return Fail(EINVAL, "request {} needs output buffers or a callback for its results", req_id);
  }
  Run run{req_id, model.device, request.constraint.value_or(model.constraint), *request.operands};
  run.stop = request.stop;
  run.profile = profiles_.Add(req_id, run.model->layers());
  request.in_call = true;
  lock.unlock();

  Cleanup leave([this, req_id] {
    const std::scoped_lock relock(mutex_);
    requests_.at(req_id).in_call = false;
  });
  run.watch = RunWatch::Begin(run, blocking);
  if (!blocking) {
    // Its callback may submit or remove it before Push has returned.
    return queue_.Push(std::move(run), callback, drop_mode, std::move(leave));
  }
  Result<output_buffers> outputs = ExecuteInTurn(run, queue_);
  leave = {};

  if (!outputs) return Failure(outputs.error());
  if (recipient != nullptr) HandOut(*outputs, *recipient);
  if (callback.function != nullptr) callback.function(&*outputs, req_id, callback.data);
  return {};
}

Status Handle::RemoveRequest(int req_id) {
  TRY(ModelOf(req_id));
  TRY(queue_.Await(req_id));
  return ForgetRequest(req_id);
}

Status Handle::ForgetRequest(int req_id) {
  const std::scoped_lock lock(mutex_);
  if (TRY(FindRequest(req_id))->in_call) {
    return Fail(EBUSY, "another thread is waiting for request {}", req_id);
  }
  requests_.erase(req_id);
  return {};
}

Result<int> Handle::StartRepeating(uint32_t model_id) {
  // Held throughout, so that Unregister cannot miss the run. The device answers at once.
  const std::scoped_lock lock(mutex_);
  const Model& model = *TRY(FindModel(model_id));
  const int req_id = TRY(NextRequestId());
  Repetition repetition = TRY(host::StartRepeating({req_id, model.device, model.constraint}));
  repeats_.emplace(req_id, Repeat{model_id, std::move(repetition)});
  return req_id;
}

Status Handle::StopRepeating(int req_id) {
  const std::scoped_lock lock(mutex_);
  const auto repeat = repeats_.find(req_id);
  if (repeat == repeats_.end()) {
    return Fail(ENOENT, "request {} is not a repeating run of this handle", req_id);
  }
  // ENOENT means that it has ended already, as after `triv2 control stop`.
  if (!HasPostedDriver(*node_)) {
    const auto stopped = node_->Send(ioctls::kStopRequest, req_id);
    if (!stopped && stopped.error().code != ENOENT) return Failure(stopped.error());
  }
  repeats_.erase(repeat);
  return {};
}

Result<Handle::Request*> Handle::FindRequest(int req_id) {
  const auto found = requests_.find(req_id);
  if (found != requests_.end()) return &found->second;
  return Fail(ENOENT, "request {} was not created with this handle, or has been removed", req_id);
}

// The device's counter keeps ids apart between processes too.
Result<int> Handle::NextRequestId() const {
  return ToRequestId(*node_, TRY(node_->Query(ioctls::kGetNextRequest)));
}

}  // namespace trinity::host
