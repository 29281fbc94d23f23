// The C functions for requests, runs and profiles.
#include <algorithm>

#include "base/log.h"
#include "host/api.h"
#include "host/c_values.h"
#include "host/checks.h"

using namespace trinity;
using namespace trinity::host;

namespace {

Result<npu_infer_mode> ParseMode(const npu_infer_mode& mode) {
  if (NumberOf(mode) <= NPU_INFER_NON_BLOCKING) return mode;
  return Fail(EINVAL, "{} is not an npu_infer_mode", NumberOf(mode));
}

int SetOptions(const char* function, npudev_h dev, int req_id, const RequestOptions& options) {
  return Call(function, dev, [&](Handle& handle) { return handle.SetOptions(req_id, options); });
}

// A request that lasts for one call.
struct SingleRun {
  RequestData data;
  RequestOptions options;
  std::optional<npu_async_mode> drop_mode;
  uint64_t* sequence = nullptr;
};

Status SubmitOnce(Handle& handle, int req_id, const SingleRun& run) {
  TRY(handle.SetData(req_id, run.data));
  TRY(handle.SetOptions(req_id, run.options));
  if (run.sequence != nullptr) *run.sequence = req_id;
  return handle.Submit(req_id, run.drop_mode);
}

Result<int> RunOnce(Handle& handle, uint32_t model_id, const SingleRun& run) {
  TRY(Require(run.data.inputs, "input"));
  const int req_id = TRY(handle.CreateRequest(model_id));
  const Status submitted = SubmitOnce(handle, req_id, run);
  std::ignore = handle.ForgetRequest(req_id);  // the callback may have removed it
  TRY(submitted);
  return req_id;
}

npu_profile ToC(const RunProfile& profile) {
  Malloced<char> path;
  if (!profile.path.empty()) {
    path = Malloc<char>(profile.path.size() + 1);
    std::memcpy(path.get(), profile.path.c_str(), profile.path.size() + 1);
  }
  auto layers = Malloc<npu_profile_layer>(std::span(profile.layers).size_bytes());
  std::ranges::copy(profile.layers, layers.get());
  return {.prof_path = path.release(),
          .num_layers = static_cast<uint32_t>(profile.layers.size()),
          .total_system_cycles = profile.total_cycles,
          .dram_input_footprint = profile.input_footprint,
          .dram_output_footprint = profile.output_footprint,
          .layers = layers.release()};
}

[[gnu::always_inline]] inline int GetProfile(const char* function, npudev_h dev, int req_id,
                                             const profile_level_type& level,
                                             npu_profile* profile) {
  return Call(function, dev, [&](Handle& handle) -> Status {
    TRY(Require(profile, "profile"));
    *profile = {};
    if (NumberOf(level) >= PROFILE_LEVEL_MAX) {
      return Fail(EINVAL, "{} is not a profile level", NumberOf(level));
    }
    RunProfile fetched = TRY(handle.FetchProfile(req_id, level));
    // The profile cannot be fetched again, so a file that stays where it was is no failure.
    const Status kept = KeepFileIn(TRY(LibrarySettings()).profile_folder, fetched);
    if (!kept) log::Error("{}: NE_PREFIX_PROFILE: {}", function, kept.error().reason);
    *profile = ToC(fetched);
    NoteProfile(handle.shared_node(), req_id, profile->layers);
    return {};
  });
}

}  // namespace

int createNPU_request(npudev_h dev, uint32_t model_id, int* req_id) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(req_id, "req_id"));
    *req_id = TRY(handle.CreateRequest(model_id));
    return {};
  });
}

int removeNPU_request(npudev_h dev, int req_id) {
  return Call(__func__, dev, [&](Handle& handle) { return handle.RemoveRequest(req_id); });
}

int getNPU_requestModel(npudev_h dev, int req_id, uint32_t* model_id) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(model_id, "model_id"));
    *model_id = TRY(handle.ModelOf(req_id));
    return {};
  });
}

int setNPU_requestData(npudev_h dev, int req_id, input_buffers* input, tensors_data_info* in_info,
                       output_buffers* output, tensors_data_info* out_info) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(input, "input"));
    return handle.SetData(req_id, {input, output, in_info, out_info});
  });
}

int setNPU_requestCallback(npudev_h dev, int req_id, npuOutputNotify cb, void* data) {
  return SetOptions(__func__, dev, req_id, {.callback = Callback{cb, data}});
}

int setNPU_requestMode(npudev_h dev, int req_id, npu_infer_mode mode) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    const npu_infer_mode checked = TRY(ParseMode(mode));
    return handle.SetOptions(req_id, {.mode = checked});
  });
}

int setNPU_requestConstraint(npudev_h dev, int req_id, npu_constraint constraint) {
  return SetOptions(__func__, dev, req_id, {.constraint = constraint});
}

int setNPU_requestScheduler(npudev_h dev, int req_id, npu_scheduler sched,
                            npu_scheduler_param /*sched_param*/) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(handle.ModelOf(req_id));
    if (NumberOf(sched) == NPU_SCHEDULER_SR) return {};
    if (NumberOf(sched) != NPU_SCHEDULER_VD) {
      return Fail(EINVAL, "{} is not an npu_scheduler", NumberOf(sched));
    }
    return Fail(ENOTSUP, "NPU_SCHEDULER_VD is another kernel module; use NPU_SCHEDULER_SR");
  });
}

int submitNPU_request(npudev_h dev, int req_id) {
  return Call(__func__, dev, [&](Handle& handle) { return handle.Submit(req_id); });
}

int submitNPU_requestKernel(npudev_h dev, int req_id) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(handle.ModelOf(req_id));
    return Fail(ENOTSUP, "another kernel module would have to feed it; use submitNPU_request");
  });
}

int runNPU_model(npudev_h dev, uint32_t model_id, npu_infer_mode mode, const input_buffers* input,
                 output_buffers* output, npuOutputNotify cb, void* data) {
  return Call(__func__, dev, [&](Handle& handle) -> Result<int> {
    const npu_infer_mode checked = TRY(ParseMode(mode));
    return RunOnce(handle, model_id, {{input, output}, {Callback{cb, data}, checked}});
  });
}

int runNPU_sync(npudev_h dev, uint32_t model_id, const input_buffers* input,
                output_buffers* output) {
  return Call(__func__, dev, [&](Handle& handle) -> Result<int> {
    TRY(Require(output, "output"));
    return RunOnce(handle, model_id, {{input, output}});
  });
}

int runNPU_async(npudev_h dev, uint32_t model_id, const input_buffers* input, npuOutputNotify cb,
                 uint64_t* sequence, void* data, npu_async_mode mode) {
  return Call(__func__, dev, [&](Handle& handle) -> Result<int> {
    if (cb == nullptr) return Fail(EINVAL, "cb is null");
    if (NumberOf(mode) > NPUASYNC_WAIT) {
      return Fail(EINVAL, "{} is not an npu_async_mode", NumberOf(mode));
    }
    return RunOnce(handle, model_id,
                   {{input}, {Callback{cb, data}, NPU_INFER_NON_BLOCKING}, mode, sequence});
  });
}

int runNPU_internalInput(npudev_h dev, uint32_t model_id, npu_input_opmode opmode,
                         const char* /*hw_dev*/) {
  return Call(__func__, dev, [&](Handle& handle) -> Result<int> {
    const uint32_t number = NumberOf(opmode);
    if (number == NPUINPUT_HW_RECURRING) return handle.StartRepeating(model_id);
    const bool other_hardware = number == NPUINPUT_INTERNAL_CAM || number == NPUINPUT_I2S_MIC;
    return Fail(other_hardware ? ENOTSUP : EINVAL,
                "opmode is {}, but no hardware feeds this device; use NPUINPUT_HW_RECURRING",
                number);
  });
}

int stopNPU_internalInput(npudev_h dev, int req_id) {
  return Call(__func__, dev, [&](Handle& handle) { return handle.StopRepeating(req_id); });
}

int getNPU_profile(npudev_h dev, int req_id, npu_profile* profile) {
  return GetProfile(__func__, dev, req_id, PROFILE_LEVEL_EXT_META, profile);
}

int getNPU_profile_opt(npudev_h dev, int req_id, npu_profile_opt opt, npu_profile* profile) {
  return GetProfile(__func__, dev, req_id, opt.level, profile);
}

void putNPU_profile(npu_profile* profile) {
  if (profile == nullptr) return;
  Call(__func__, [&]() -> Status {
    NoteProfilePut(profile->layers);
    return {};
  });
  free(profile->prof_path);
  free(profile->layers);
  *profile = {};
}
