#include "host/posted_drivers.h"

#include <algorithm>
#include <condition_variable>

#include "base/log.h"
#include "host/per_process.h"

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

void PutNode(ProcessShare& share, std::unique_ptr<DeviceNode> node) {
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
  ProcessShare& share = OfThisProcess<ProcessShare>();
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
  return SharedNode(node.release(), [&share](DeviceNode* done) {
    PutNode(share, std::unique_ptr<DeviceNode>(done));
  });
}

// Only the emulator has these controls, so no made-up firmware can reach a board.
void PrepareDevice(const DeviceNode& node) {
  if (!HasPostedDriver(node)) return;
  const auto status = node.Query(ioctls::kEmulStatus);
  if (status && status->firmware_loaded == 0) SendControl(node, TRINITY_EMUL_LOAD);
  SendControl(node, TRINITY_EMUL_PROFILE_ON);
}

Cleanup AwaitSlot(const DeviceNode& node) {
  ProcessShare& share = OfThisProcess<ProcessShare>();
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

int ToRequestId(const DeviceNode& node, uint32_t counter) {
  const bool counts_alone = HasPostedDriver(node);
  const uint32_t span = counts_alone ? INT32_MAX / kMaxDevices : INT32_MAX;
  return static_cast<int>((counts_alone ? node.index() * span : 0) + ((counter - 1) % span) + 1);
}

}  // namespace trinity::host
