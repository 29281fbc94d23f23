#include "host/posted_drivers.h"

#include <algorithm>
#include <condition_variable>

#include "base/log.h"

namespace trinity::host {
namespace {

constexpr uint32_t kCommandSlots = 8;

struct ProcessShare {
  std::mutex mutex;
  size_t nodes_in_use = 0;
  std::vector<std::unique_ptr<DeviceNode>> idle_nodes;
  std::array<uint32_t, kMaxDevices> slots_taken{};
  std::condition_variable slot_freed;
};

// Never destroyed: an application's threads may still call us while it exits.
ProcessShare& TheProcessShare() {
  static auto* const share = new ProcessShare;
  return *share;
}

void PutNode(std::unique_ptr<DeviceNode> node) {
  ProcessShare& share = TheProcessShare();
  const std::scoped_lock lock(share.mutex);
  if (--share.nodes_in_use == 0) {
    share.idle_nodes.clear();
  } else if (HasPostedDriver(*node)) {
    share.idle_nodes.push_back(std::move(node));
  }
  node.reset();
}

void SendControl(const DeviceNode& node, uint32_t control) {
  const auto sent = node.Send(ioctls::kEmulControl, control);
  if (!sent) log::Warning("{}", sent.error().reason);
}

}  // namespace

Result<SharedNode> OpenNode(uint32_t index) {
  ProcessShare& share = TheProcessShare();
  const std::scoped_lock lock(share.mutex);
  std::unique_ptr<DeviceNode> node;
  const auto idle = std::ranges::find(share.idle_nodes, index, &DeviceNode::index);
  if (idle != share.idle_nodes.end()) {
    node = std::move(*idle);
    share.idle_nodes.erase(idle);
  } else {
    node = std::make_unique<DeviceNode>(TRY(DeviceNode::Open(index)));
  }
  ++share.nodes_in_use;
  return SharedNode(node.release(),
                    [](DeviceNode* done) { PutNode(std::unique_ptr<DeviceNode>(done)); });
}

// Only the emulator has these controls, so no made-up firmware can reach a board.
void PrepareDevice(const DeviceNode& node) {
  if (!HasPostedDriver(node)) return;
  const auto status = node.Query(ioctls::kEmulStatus);
  if (status && status->firmware_loaded == 0) SendControl(node, TRINITY_EMUL_LOAD);
  SendControl(node, TRINITY_EMUL_PROFILE_ON);
}

Cleanup AwaitSlot(const DeviceNode& node) {
  ProcessShare& share = TheProcessShare();
  uint32_t& taken = share.slots_taken.at(node.index());
  std::unique_lock lock(share.mutex);
  share.slot_freed.wait(lock, [&] { return taken < kCommandSlots; });
  ++taken;
  return Cleanup([&share, &taken] {
    const std::scoped_lock relock(share.mutex);
    --taken;
    share.slot_freed.notify_all();
  });
}

// The errno is that of a timeout, but the request's record shows that no time has passed.
bool FoundNoSlot(const DeviceNode& node, int req_id) {
  if (!HasPostedDriver(node)) return false;
  const auto activity = node.Query(ioctls::kEmulActivity);
  if (!activity) return false;
  for (uint32_t i = 0; i < activity->num_reqs; ++i) {
    const trinity_emul_req request = activity->reqs[i];
    if (request.app_id != getpid() || request.stat.req_id != req_id) continue;
    return request.stat.status == TRINITY_REQ_STATUS_ERROR && request.stat.sched_time == 0 &&
           request.stat.infer_time == 0;
  }
  // A crowd of other attempts has pushed the record out, unless a fault rule kept it from being
  // made.
  const auto faults = node.Query(ioctls::kEmulFaultList);
  return activity->num_reqs == TRINITY_EMUL_LIST_MAX && faults && faults->num_rules == 0;
}

int ToRequestId(const DeviceNode& node, uint32_t counter) {
  const bool counts_alone = HasPostedDriver(node);
  const uint32_t span = counts_alone ? INT32_MAX / kMaxDevices : INT32_MAX;
  return static_cast<int>((counts_alone ? node.index() * span : 0) + ((counter - 1) % span) + 1);
}

}  // namespace trinity::host
