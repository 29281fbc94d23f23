#include "ioctl/device_node.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/settings.h"

namespace trinity {

std::string NodePath(uint32_t index) { return fmt::format("/dev/triv2-{}", index); }

std::vector<uint32_t> ListNodes() {
  std::vector<uint32_t> indices;
  for (uint32_t index = 0; index < kMaxDevices; ++index) {
    if (TEMP_FAILURE_RETRY(access(NodePath(index).c_str(), F_OK)) == 0) indices.push_back(index);
  }
  return indices;
}

Result<DeviceNode> DeviceNode::Open(uint32_t index) {
  const std::string path = NodePath(index);
  UniqueFd fd(static_cast<int>(TEMP_FAILURE_RETRY(open(path.c_str(), O_RDWR | O_CLOEXEC))));
  if (fd) return DeviceNode(index, std::move(fd));
  Failure failure = FailErrno("cannot open {}", path);
  Error& error = failure.value();
  if (error.code == EACCES) {
    error.reason += "; join the node's group (triv2), or use `triv2 run -- COMMAND`";
  } else if (index >= kMaxDevices) {
    error.reason += fmt::format("; devices are numbered from 0 to {}", kMaxDevices - 1);
  } else if (error.code == ENOENT && !ListNodes().empty()) {
    error.reason += fmt::format(
        "; there is no device {} unless the emulator has --set device.count={}", index, index + 1);
  } else {
    error.reason += "; start trinity-cuse.service, or use `triv2 run -- COMMAND`";
  }
  return failure;
}

Result<int> DeviceNode::Ioctl(unsigned long command, void* argument, const char* name) const {
  const auto result = static_cast<int>(TEMP_FAILURE_RETRY(ioctl(fd_.get(), command, argument)));
  if (result < 0) return FailErrno("{} on /dev/triv2-{}", name, index_);
  return result;
}

Result<trinity_emul_identity> DeviceNode::Identify() const {
  auto identity = Query<trinity_emul_identity>(TRINITY_IOCTL_EMUL_IDENTITY, "EMUL_IDENTITY");
  if (identity ? identity->signature != TRINITY_EMUL_SIGNATURE : identity.error().code == ENOTTY) {
    return Fail(ENOTTY, "{} is not the trinity-cuse emulator", NodePath(index_));
  }
  return identity;
}

}  // namespace trinity
