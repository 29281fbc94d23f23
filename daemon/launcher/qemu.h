// Arm programs that this processor cannot run. qemu-user emulates them, with daemon/preload inside.
// docs/arm.md describes that.
#pragma once

#include <string>
#include <vector>

#include "base/private_folder.h"
#include "daemon/launcher/arm_program.h"

namespace trinity::launcher {

class QemuSetting {
 public:
  // Sets the variables from which any qemu-user among our descendants takes the library and, if it
  // is not empty, the root. They are good for as long as the result lives.
  static Result<QemuSetting> Export(const std::string& sysroot);

  // `command`, with qemu before it if its program needs that. The error names what is missing.
  // It warns of a program whose ioctls cannot reach us.
  Result<std::vector<std::string>> Adapt(const std::vector<std::string>& command) const;

 private:
  Status ExportPreload();

  std::string sysroot_;
  std::string preload_list_;  // the guests' LD_PRELOAD
  PrivateFolder alias_;
};

// How a dynamically linked program of this kind would be run: "natively", or "with QEMU and ROOT".
// The error names what is missing.
Result<std::string> DescribeWayToRun(const ArmAbi& abi);

}  // namespace trinity::launcher
