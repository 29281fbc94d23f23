// What an npudev_h stands for: one open device, with its models, requests and buffers. This is the
// library as C++; the C functions check their pointers, call it, and log its errors.
#pragma once

#include <stop_token>

#include "host/profiles.h"
#include "host/run_queue.h"

namespace trinity::host {

// The arguments of setNPU_requestData. All but `inputs` may be null.
struct RequestData {
  const input_buffers* inputs = nullptr;
  output_buffers* outputs = nullptr;
  const tensors_data_info* input_info = nullptr;
  const tensors_data_info* output_info = nullptr;
};

// The settings of a request that are given replace those that it has.
struct RequestOptions {
  std::optional<Callback> callback;
  std::optional<npu_infer_mode> mode;
  std::optional<npu_constraint> constraint;
  // A stop, requested from any thread, ends the request's run at once. That run and later ones
  // fail with ECANCELED, and leave the model's state as it was.
  std::optional<std::stop_token> stop;
};

// Safe on any thread. An unknown model or request id fails with ENOENT.
class Handle {
 public:
  // Fails with ENODEV if the node is not a TRIV2.
  static Result<std::shared_ptr<Handle>> Open(uint32_t node_index);

  explicit Handle(SharedNode node);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  const DeviceNode& node() const { return *node_; }
  const SharedNode& shared_node() const { return node_; }
  BufferPool& buffers() { return buffers_; }

  Result<uint32_t> Register(ByteView tvn_file,
                            const std::optional<ExternalSections>& external = std::nullopt);
  // Runs that have been submitted still finish. Repeating ones stop.
  Status Unregister(uint32_t model_id);
  void UnregisterAll();
  Status SetDataInfo(uint32_t model_id, const tensors_data_info* inputs,
                     const tensors_data_info* outputs);
  Status SetConstraint(uint32_t model_id, const npu_constraint& constraint);
  Result<uint64_t> TensorSize(uint32_t model_id, model::Side side, uint32_t index);
  // Fails with ENODATA if the model's file has no names.
  Result<std::string> TensorName(uint32_t model_id, model::Side side, uint32_t index);
  // Takes effect after the runs that have been submitted. A model without state is left alone.
  Status ResetState(uint32_t model_id);
  Result<std::shared_ptr<DeviceModel>> ModelOnDevice(uint32_t model_id);

  Result<int> CreateRequest(uint32_t model_id);
  Result<uint32_t> ModelOf(int req_id);
  Status SetData(int req_id, const RequestData& data);
  Status SetOptions(int req_id, const RequestOptions& options);
  // Fails with EBUSY while the request's previous run is unfinished.
  Status Submit(int req_id, std::optional<npu_async_mode> drop_mode = std::nullopt);
  // First waits for a non-blocking run of the request.
  Status RemoveRequest(int req_id);
  // Frees the request's id, and lets a run of it go on.
  Status ForgetRequest(int req_id);

  Result<int> StartRepeating(uint32_t model_id);
  Status StopRepeating(int req_id);

  Result<RunProfile> FetchProfile(int req_id, profile_level_type level) {
    return profiles_.Fetch(*node_, req_id, level);
  }

  // Waits for the non-blocking runs, and refuses new ones.
  void Drain() { queue_.Close(); }

 private:
  struct Model {
    std::shared_ptr<DeviceModel> device;
    Formats input_formats;
    Formats output_formats;
    npu_constraint constraint{default_timeout, default_priority, default_notimode};
  };

  struct Request {
    uint32_t model_id = 0;
    std::optional<Operands> operands;
    output_buffers* outputs = nullptr;  // written only to hand out what the library allocated
    Callback callback;
    npu_infer_mode mode = NPU_INFER_BLOCKING;
    std::optional<npu_constraint> constraint;  // or else the model's
    std::stop_token stop;
    bool in_call = false;  // being submitted, so it must not be removed or submitted again
  };

  struct Repeat {
    uint32_t model_id;
    Repetition repetition;
  };

  // These need `mutex_`.
  Result<Model*> FindModel(uint32_t model_id);
  Result<Request*> FindRequest(int req_id);

  Result<Model> CopyOfModel(uint32_t model_id);
  Result<int> NextRequestId() const;

  const SharedNode node_;
  BufferPool buffers_;
  UnreadProfiles profiles_;
  RunQueue queue_;

  std::mutex mutex_;  // never held during a run or a callback
  std::map<uint32_t, Model> models_;
  std::map<int, Request> requests_;
  std::map<int, Repeat> repeats_;
};

// Fails with EINVAL for an unknown priority or notification mode.
Status CheckConstraint(const npu_constraint& constraint);

}  // namespace trinity::host
