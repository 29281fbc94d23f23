// The C functions for devices, their statistics and their memory.
#include <algorithm>
#include <atomic>

#include "base/text.h"
#include "host/api.h"
#include "host/c_values.h"
#include "host/posted_drivers.h"

using namespace trinity;
using namespace trinity::host;

namespace {

static_assert(int{NPU_APP_STATUS_TERMINATED} == int{TRINITY_APP_STATUS_TERMINATED});
static_assert(int{NPU_REQ_STATUS_FINISHED} == int{TRINITY_REQ_STATUS_FINISHED});

constexpr const char* kNoDeviceRemedy = "start trinity-cuse.service, or use `triv2 run -- COMMAND`";

// False for the other chips, of which there are never any here.
Result<bool> IsTriv2(const dev_type& type) {
  const uint32_t number = NumberOf(type);
  if (number == NPUCOND_TRIV2_CONN_SOCIP || number == NPUCOND_TRIV24_CONN_SOCIP) return true;
  if (number == NPUCOND_TRIV_CONN_SOCIP || number == NPUCOND_TRIA_CONN_SOCIP) return false;
  return Fail(EINVAL, "{:#x} names no kind of device; use NPUCOND_TRIV2_CONN_SOCIP", number);
}

Status PrepareToOpen(const npudev_h* dev, const dev_type& type) {
  TRY(Require(static_cast<const void*>(dev), "dev"));
  if (!TRY(IsTriv2(type))) return Fail(ENODEV, "this library drives only TRIV2 devices");
  TRY(LibrarySettings());
  return {};
}

Result<std::shared_ptr<Handle>> OpenWithTops(uint32_t index, uint32_t tops) {
  std::shared_ptr<Handle> handle = TRY(Handle::Open(index));
  const auto has = TRY(handle->node().Query(ioctls::kGetTops));
  if (has < tops) {
    return Fail(ENODEV, "no device has {} TOPS or more", tops);
  }
  return handle;
}

int QueryWord(const char* function, npudev_h dev, const TypedIoctl<uint32_t>& ioctl,
              uint32_t* value) {
  return Call(function, dev, [&](Handle& handle) -> Status {
    TRY(Require(value, "the pointer for the result"));
    *value = TRY(handle.node().Query(ioctl));
    return {};
  });
}

// The driver lists only its ten oldest applications, so the emulator's own count is the better.
Result<uint32_t> CountActiveRequests(const DeviceNode& node) {
  const auto status = node.Query(ioctls::kEmulStatus);
  if (status) return uint32_t{status->num_active_reqs};
  const auto apps = TRY(node.Query(ioctls::kStatApps));
  uint32_t count = 0;
  for (const auto& app : apps.stat) count += app.num_active_reqs;
  return count;
}

npu_stat_app ToLibrary(const trinity_ioctl_stat_app& app) {
  npu_stat_app stat{.app_id = app.app_id,
                    .status = static_cast<npu_app_status>(app.status),
                    .num_total_reqs = app.num_total_reqs,
                    .num_active_reqs = app.num_active_reqs,
                    .total_alloc_mem = app.total_alloc_mem,
                    .total_freed_mem = app.total_freed_mem};
  SetField(stat.name, FieldText(app.name));
  return stat;
}

npu_stat_req ToLibrary(const trinity_ioctl_stat_req& request) {
  // The driver stores any priority that a client of its own gave.
  const uint32_t priority = std::min<uint32_t>(+request.priority, NPU_PRIORITY_HIGH);
  return {.req_id = request.req_id,
          .model_id = request.model_id,
          .priority = static_cast<npu_priority>(priority),
          .status = static_cast<npu_req_status>(request.status),
          .sched_time = request.sched_time,
          .infer_time = request.infer_time};
}

template <class List, class Record, size_t N>
List ToList(const Record (&records)[N], uint32_t count) {
  using Stat = std::remove_pointer_t<decltype(List::stat)>;
  count = std::min<uint32_t>(count, N);
  Stat* stats = Malloc<Stat>(count * sizeof(Stat)).release();
  for (uint32_t i = 0; i < count; ++i) stats[i] = ToLibrary(records[i]);
  return {count, stats};
}

template <class List>
void PutList(List* list) {
  if (list != nullptr) free(std::exchange(*list, {}).stat);
}

Result<std::span<generic_buffer>> ListedBuffers(generic_buffers* buffers) {
  TRY(Require(buffers, "buffers"));
  if (buffers->num_buffers == 0 || buffers->num_buffers > MAX_TENSORS) {
    return Fail(EINVAL, "num_buffers is {}, not 1 to {}", buffers->num_buffers, MAX_TENSORS);
  }
  return std::span(buffers->bufs, buffers->num_buffers);
}

}  // namespace

int getnumNPUdeviceByType(dev_type type) {
  return Call(__func__,
              [&]() -> Result<int> { return TRY(IsTriv2(type)) ? ListNodes().size() : 0; });
}

int getNPUdeviceByType(npudev_h* dev, dev_type type, uint32_t id) {
  return Call(__func__, [&]() -> Status {
    TRY(PrepareToOpen(dev, type));
    // An unlisted node is tried too: ONE's unit tests imitate `open`, but not `access`.
    const std::vector<uint32_t> nodes = ListNodes();
    auto handle = Handle::Open(id < nodes.size() ? nodes[id] : id);
    if (!handle && handle.error().code == ENOENT) {
      return Fail(ENODEV, "there is no device {} among the {} present; {}", id, nodes.size(),
                  nodes.empty() ? kNoDeviceRemedy : "the setting device.count adds more");
    }
    *dev = AddHandle(TRY(std::move(handle)));
    return {};
  });
}

int getNPUdeviceByTypeAny(npudev_h* dev, dev_type type, uint32_t tops) {
  static std::atomic<uint32_t> turn = 0;
  return Call(__func__, [&]() -> Status {
    TRY(PrepareToOpen(dev, type));
    const std::vector<uint32_t> nodes = ListNodes();
    Result<std::shared_ptr<Handle>> handle =
        Fail(ENODEV, "there is no device; {}", kNoDeviceRemedy);
    for (size_t tried = 0, next = turn; !handle && tried < nodes.size(); ++tried) {
      handle = OpenWithTops(nodes[next % nodes.size()], tops);
      turn = ++next;
    }
    *dev = AddHandle(TRY(std::move(handle)));
    return {};
  });
}

void putNPUdevice(npudev_h dev) {
  if (dev == nullptr) return;
  Call(__func__, dev, [&](Handle& handle) -> Status {
    handle.Drain();  // first, as the remaining callbacks may use the handle
    RemoveHandle(dev);
    return {};
  });
}

int getNPU_driverAPILevel(npudev_h dev, uint32_t* level) {
  return QueryWord(__func__, dev, ioctls::kGetApiLevel, level);
}

int getNPU_tops(npudev_h dev, uint32_t* tops) {
  return QueryWord(__func__, dev, ioctls::kGetTops, tops);
}

int getNPU_dspmSize(npudev_h dev, uint32_t* dspm) {
  return QueryWord(__func__, dev, ioctls::kGetDspm, dspm);
}

int getNPU_memoryStatus(npudev_h dev, size_t* alloc_total, size_t* free_total) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(alloc_total, "alloc_total"));
    TRY(Require(free_total, "free_total"));
    const auto app = TRY(handle.node().Query(ioctls::kStatCurrentApp));
    *alloc_total = app.total_alloc_mem;
    *free_total = app.total_freed_mem;
    return {};
  });
}

int getNPU_deviceStatus(npudev_h dev, npu_status* status, uint32_t* num_requests) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(status, "status"));
    TRY(Require(num_requests, "num_requests"));
    PrepareDevice(handle.node());
    const auto state = TRY(handle.node().Query(ioctls::kGetState));
    *num_requests = TRY(CountActiveRequests(handle.node()));
    *status = state == TRINITY_STATE_READY ? NPU_READY : NPU_ERROR;
    return {};
  });
}

int getNPU_statApps(npudev_h dev, npu_stat_apps* stat) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(stat, "stat"));
    const auto apps = TRY(handle.node().Query(ioctls::kStatApps));
    *stat = ToList<npu_stat_apps>(apps.stat, apps.num_apps);
    return {};
  });
}

void putNPU_statApps(npu_stat_apps* stat) { PutList(stat); }

int getNPU_statReqs(npudev_h dev, int appid, npu_stat_reqs* stat) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(stat, "stat"));
    trinity_ioctl_stat_reqs requests{.app_id = appid};
    TRY(handle.node().Send(ioctls::kStatReqs, requests));
    *stat = ToList<npu_stat_reqs>(requests.stat, requests.num_reqs);
    return {};
  });
}

void putNPU_statReqs(npu_stat_reqs* stat) { PutList(stat); }

int allocNPU_genericBuffer(npudev_h dev, generic_buffer* buffer) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(buffer, "buffer"));
    return handle.buffers().Allocate(*buffer);
  });
}

int cleanNPU_genericBuffer(npudev_h dev, generic_buffer* buffer) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(buffer, "buffer"));
    return handle.buffers().Release(*buffer);
  });
}

int allocNPU_genericBuffers(npudev_h dev, generic_buffers* buffers) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    const std::span<generic_buffer> all = TRY(ListedBuffers(buffers));
    for (size_t i = 0; i < all.size(); ++i) {
      Status allocated = handle.buffers().Allocate(all[i]);
      if (allocated) continue;
      for (generic_buffer& earlier : all.first(i)) std::ignore = handle.buffers().Release(earlier);
      return allocated;
    }
    return {};
  });
}

int cleanNPU_genericBuffers(npudev_h dev, generic_buffers* buffers) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    Status outcome;
    for (generic_buffer& buffer : TRY(ListedBuffers(buffers))) {
      if (Status released = handle.buffers().Release(buffer); !released) outcome = released;
    }
    return outcome;
  });
}

#define SAME_AS(function) __attribute__((alias(#function)))

int allocNPU_modelBuffer(npudev_h, generic_buffer*) SAME_AS(allocNPU_genericBuffer);
int cleanNPU_modelBuffer(npudev_h, generic_buffer*) SAME_AS(cleanNPU_genericBuffer);
int allocNPU_inputBuffer(npudev_h, generic_buffer*) SAME_AS(allocNPU_genericBuffer);
int cleanNPU_inputBuffer(npudev_h, generic_buffer*) SAME_AS(cleanNPU_genericBuffer);
int allocNPU_inputBuffers(npudev_h, input_buffers*) SAME_AS(allocNPU_genericBuffers);
int cleanNPU_inputBuffers(npudev_h, input_buffers*) SAME_AS(cleanNPU_genericBuffers);
