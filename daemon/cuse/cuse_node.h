#pragma once

#include <cuse_lowlevel.h>

#include "daemon/cuse/relay.h"

namespace trinity::cuse {

// One device's node, which exists for as long as this object. It speaks CUSE on `kernel`, which is
// an open of /dev/cuse, and takes each ioctl through its rounds until it has the whole call.
class CuseNode {
 public:
  // Returns once the kernel has made the node.
  static Result<std::unique_ptr<CuseNode>> Create(UniqueFd kernel, const std::string& name,
                                                  Channel device);

  explicit CuseNode(Channel device) : relay_(std::move(device)) {}
  CuseNode(const CuseNode&) = delete;
  CuseNode& operator=(const CuseNode&) = delete;
  ~CuseNode();

  // Returns when the kernel has ended the connection, and then lets the device know.
  void ServeKernel();

  Relay& relay() { return relay_; }

 private:
  struct Round {
    fuse_req_t request;
    uint64_t file;
    uint32_t command;
    uint64_t address;
    ByteView input;
    size_t output_bytes;
    bool is_32_bit;
  };

  static const cuse_lowlevel_ops& Operations();

  Status ServeRequest();
  void Open(fuse_req_t request, fuse_file_info* info);
  void ServeRound(const Round& round);
  ForeignThread& CallerOf(fuse_req_t request);

  fuse_session* session_ = nullptr;
  fuse_buf buffer_{};
  uint64_t last_file_ = 0;
  ForeignThread last_caller_{0};
  Relay relay_;
};

}  // namespace trinity::cuse
