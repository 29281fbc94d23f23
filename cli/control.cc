#include <algorithm>

#include "cli/commands.h"
#include "ioctl/device_node.h"

namespace trinity::cli {
namespace {

struct Action {
  std::string_view name;
  uint32_t control;
  std::string_view outcome;
};

constexpr std::array kActions{
    Action{"stop", TRINITY_EMUL_STOP, "running requests stopped"},
    Action{"suspend", TRINITY_EMUL_SUSPEND, "suspended until `triv2 control resume`"},
    Action{"resume", TRINITY_EMUL_RESUME, "resumed"},
    Action{"reset", TRINITY_EMUL_RESET,
           "reset; as on a board, runs now fail until IDU_SET or `triv2 control load`"},
    Action{"load", TRINITY_EMUL_LOAD, "firmware loaded"},
    Action{"profile-on", TRINITY_EMUL_PROFILE_ON, "requests now leave profiles"},
    Action{"profile-off", TRINITY_EMUL_PROFILE_OFF, "requests now leave no profiles"},
};

class Control : public Command {
 public:
  std::vector<Argument> Arguments() override {
    Argument action{.names = "ACTION", .target = &action_, .help = "What to do", .required = true};
    for (const Action& each : kActions) action.choices.emplace_back(each.name);
    return {action, {"-d,--device", &device_, "The device's number (default 0)", "N"}};
  }

  Result<int> Run() override {
    const DeviceNode node = TRY(DeviceNode::Open(device_));
    TRY(node.Identify());
    Action action = *std::ranges::find(kActions, action_, &Action::name);
    auto done = node.Send(ioctls::kEmulControl, action.control);
    if (!done && done.error().code == EPERM) {
      done.error().reason += "; another user has the device open, so this needs root";
    }
    TRY(done);
    fmt::print("{}: {}\n", NodePath(device_), action.outcome);
    return 0;
  }

 private:
  std::string action_;
  uint32_t device_ = 0;
};

}  // namespace

std::unique_ptr<Command> MakeControl() { return std::make_unique<Control>(); }

}  // namespace trinity::cli
