#include "bench/raw_run.h"

#include "host/device_model.h"

namespace trinity {

Result<std::function<Status()>> RawRun(ByteView file) {
  const auto node = std::make_shared<const DeviceNode>(TRY(DeviceNode::Open(0)));
  const auto model = TRY(host::DeviceModel::Register(node, file, std::nullopt));
  const host::SharedBuffer table = TRY(host::DeviceBuffer::Allocate(node, host::kPageSize));
  std::vector<host::SharedBuffer> segments;
  std::vector<int32_t> descriptors;
  for (uint32_t i = 0; i < model->meta().segment_num; ++i) {
    const bool weights = model->weights().device && i == model->meta().weight_seg_idx;
    segments.push_back(
        weights ? model->weights().device
                : TRY(host::DeviceBuffer::Allocate(node, model->meta().segment_size[i])));
    descriptors.push_back(segments.back()->fd());
  }
  return [=]() -> Status {
    std::memcpy(table->bytes().data(), descriptors.data(), std::span(descriptors).size_bytes());
    // Above the ids that the library takes. Like its requests, each run makes a profile of its own.
    static int32_t req_id = 1 << 30;
    trinity_ioctl_input request{.dbuf_fd = table->fd(),
                                .model_id = model->driver_id(),
                                .req_id = ++req_id,
                                .timeout_ms = 60000,
                                .priority = TRINITY_REQ_PRIORITY_MID,
                                .num_segments = static_cast<uint32_t>(segments.size())};
    TRY(node->Send(ioctls::kRunInput, request));
    return {};
  };
}

}  // namespace trinity
