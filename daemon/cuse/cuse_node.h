#pragma once

#include <cuse_lowlevel.h>

#include <unordered_map>

#include "daemon/cuse/side_threads.h"
#include "ioctl/device.h"

namespace trinity::cuse {

// One device's node, which exists for as long as this object.
class CuseNode {
 public:
  // Returns once the kernel has made the node. `on_lost` is called if the kernel later drops it.
  static Result<std::unique_ptr<CuseNode>> Create(EventLoop& loop, SideThreads& threads,
                                                  Device& device, EventLoop::Callback on_lost);

  CuseNode(SideThreads& threads, Device& device) : threads_(threads), device_(device) {}
  CuseNode(const CuseNode&) = delete;
  CuseNode& operator=(const CuseNode&) = delete;
  ~CuseNode();

 private:
  static const cuse_lowlevel_ops& Operations();

  Status Connect();
  Status ServeRequest();
  void Open(fuse_req_t request, fuse_file_info* info);
  void Release(fuse_req_t request, uint64_t handle);

  SideThreads& threads_;
  Device& device_;
  fuse_session* session_ = nullptr;
  fuse_buf buffer_{};
  Cleanup readable_;
  std::unordered_map<uint64_t, std::shared_ptr<OpenFile>> files_;
};

}  // namespace trinity::cuse
