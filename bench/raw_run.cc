#include "bench/raw_run.h"

#include <algorithm>

#include "base/mapping.h"
#include "base/unique_fd.h"
#include "ioctl/device_node.h"
#include "model/tvn.h"

namespace trinity {
namespace {

// It uses nothing of the library, which the checks would treat differently.
struct RawClient {
  struct Buffer {
    UniqueFd fd;
    Mapping mapping;
  };

  explicit RawClient(DeviceNode opened) : node(std::move(opened)) {}
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient() {
    std::ignore = node.Send(ioctls::kDeregisterModel, model_id);
    for (const Buffer& buffer : buffers) {
      trinity_ioctl_hwmem request{.dbuf_fd = buffer.fd.get()};
      std::ignore = node.Send(ioctls::kHwmemDealloc, request);
    }
  }

  // Returns its descriptor.
  Result<int32_t> Allocate(uint64_t size, ByteView contents = {}) {
    trinity_ioctl_hwmem request{.type = TRINITY_HWMEM_DMA_IOMMU, .size = size};
    UniqueFd fd(TRY(node.Send(ioctls::kHwmemAlloc, request)));
    Mapping mapping = TRY(Mapping::Create(fd.get(), size));
    std::ranges::fill(mapping.bytes(), std::byte{0});
    std::ranges::copy(contents, mapping.bytes().begin());
    return buffers.emplace_back(Buffer{std::move(fd), std::move(mapping)}).fd.get();
  }

  DeviceNode node;
  uint64_t model_id = 0;
  std::vector<Buffer> buffers;  // the first is the segment table
};

}  // namespace

Result<std::function<Status()>> RawRun(ByteView file) {
  const model::Tvn tvn = TRY(model::ParseTvn(file));
  const auto client = std::make_shared<RawClient>(TRY(DeviceNode::Open(0)));
  const int32_t table = TRY(client->Allocate(4096));
  trinity_ioctl_model registration{.program_size = tvn.program.size(),
                                   .version = model::kTvnVersion};
  registration.dbuf_fd = TRY(client->Allocate(tvn.program.size(), tvn.program));
  registration.metadata_dbuf_fd = TRY(client->Allocate(sizeof tvn.meta, BytesOf(tvn.meta)));
  if (!tvn.extended.empty()) {
    registration.metadata_ext_dbuf_fd = TRY(client->Allocate(tvn.extended.size(), tvn.extended));
    registration.metadata_ext_size = tvn.extended.size();
  }
  TRY(client->node.Send(ioctls::kRegisterModel, registration));
  client->model_id = registration.id;
  std::vector<int32_t> descriptors;
  for (uint32_t i = 0; i < tvn.meta.segment_num; ++i) {
    const ByteView contents = i == tvn.meta.weight_seg_idx ? tvn.weights : ByteView();
    descriptors.push_back(TRY(client->Allocate(tvn.meta.segment_size[i], contents)));
  }
  return [=]() -> Status {
    std::ranges::copy(std::as_bytes(std::span(descriptors)),
                      client->buffers.front().mapping.bytes().begin());
    // Above the ids that the library takes. Like its requests, each run makes a profile of its own.
    static int32_t req_id = 1 << 30;
    trinity_ioctl_input request{.dbuf_fd = table,
                                .model_id = client->model_id,
                                .req_id = ++req_id,
                                .timeout_ms = 60000,
                                .priority = TRINITY_REQ_PRIORITY_MID,
                                .num_segments = static_cast<uint32_t>(descriptors.size())};
    TRY(client->node.Send(ioctls::kRunInput, request));
    return {};
  };
}

}  // namespace trinity
