#include "ioctl/device_node.h"

#include <fcntl.h>

#include <system_error>

#include "base/unique_fd.h"
#include "ioctl/stand_in.h"

namespace trinity {
namespace {

class NodeConnection final : public Connection {
 public:
  explicit NodeConnection(UniqueFd fd) : fd_(std::move(fd)) {}

  Result<int> Send(unsigned long command, void* argument) override {
    const int result = SystemIoctl(fd_.get(), command, argument);
    if (result < 0) return Failure(Error{errno});
    return result;
  }

 private:
  UniqueFd fd_;
};

// Outside a launcher, nothing answers there.
bool IsIdleStandIn(uint32_t index) { return IsStandIn(NodePath(index)) && !IsUnderLauncher(); }

std::string AdviceOnOpening(uint32_t index, int code, bool others_exist) {
  if (code == EACCES) return "; join the node's group (triv2), or use `triv2 run -- COMMAND`";
  if (code != ENOENT && code != ENODEV && code != ENXIO) return "";
  if (index >= kMaxDevices) {
    return fmt::format("; devices are numbered from 0 to {}", kMaxDevices - 1);
  }
  if (code == ENOENT && others_exist) {
    return fmt::format("; there is no device {} unless the emulator has --set device.count={}",
                       index, index + 1);
  }
  return "; start trinity-cuse.service, or use `triv2 run -- COMMAND`";
}

Result<std::unique_ptr<Connection>> ConnectTo(uint32_t index) {
  const std::string path = NodePath(index);
  if (IsIdleStandIn(index)) return Fail(ENOENT, "{} is only a stand-in from `triv2 setup`", path);
  UniqueFd fd(static_cast<int>(TEMP_FAILURE_RETRY(open(path.c_str(), O_RDWR | O_CLOEXEC))));
  if (!fd) return FailErrno("cannot open {}", path);
  return std::make_unique<NodeConnection>(std::move(fd));
}

}  // namespace

std::string NodePath(uint32_t index) { return fmt::format("/dev/triv2-{}", index); }

std::vector<uint32_t> ListNodes() {
  const auto exists = [](uint32_t index) {
    return TEMP_FAILURE_RETRY(access(NodePath(index).c_str(), F_OK)) == 0 && !IsIdleStandIn(index);
  };
  std::vector<uint32_t> indices;
  for (uint32_t index = 0; index < kMaxDevices; ++index) {
    if (exists(index)) indices.push_back(index);
  }
  return indices;
}

Result<DeviceNode> DeviceNode::Open(uint32_t index) {
  Result<std::unique_ptr<Connection>> connection = ConnectTo(index);
  if (connection) return DeviceNode(index, std::move(*connection));
  const auto& [code, reason] = connection.error();
  return Fail(code, "{}{}", reason, AdviceOnOpening(index, code, !ListNodes().empty()));
}

Result<DeviceNode> DeviceNode::Open(DeviceSource& source, uint32_t index) {
  if (index >= source.device_count()) {
    return Fail(ENOENT, "cannot open {}{}", NodePath(index),
                AdviceOnOpening(index, ENOENT, /*others_exist=*/true));
  }
  std::unique_ptr<Connection> connection = TRY(source.Connect(index));
  return DeviceNode(index, std::move(connection));
}

Result<int> DeviceNode::SendUntyped(const Ioctl& ioctl, void* argument) const {
  const std::string_view name = ioctl.name;
  Result<int> result = connection_->Send(ioctl.command, argument);
  if (result) return result;
  const auto& [code, reason] = result.error();
  if (!reason.empty()) return Fail(code, "{} on device {}: {}", name, index_, reason);
  return Fail(code, "{} on {}: {}", name, NodePath(index_), std::generic_category().message(code));
}

trinity_emul_manner DeviceNode::manner() const {
  std::call_once(known_->asked, [this] {
    known_->manner = Query(ioctls::kEmulManner).value_or(trinity_emul_manner{});
  });
  return known_->manner;
}

Result<trinity_emul_identity> DeviceNode::Identify() const {
  auto identity = Query(ioctls::kEmulIdentity);
  if (identity ? identity->signature != TRINITY_EMUL_SIGNATURE : identity.error().code == ENOTTY) {
    return Fail(ENOTTY, "{} is not the trinity-cuse emulator", NodePath(index_));
  }
  return identity;
}

}  // namespace trinity
