#include "cli/commands.h"
#include "daemon/stand_ins.h"
#include "ioctl/stand_in.h"

namespace trinity::cli {
namespace {

class Setup : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return {{"--count", &count_, "For how many devices (default 1)", "N"},
            {"--undo", &undo_, "Remove the stand-ins"}};
  }

  Result<int> Run() override {
    const uint32_t count = count_.value_or(1);
    if (undo_ && count_) return Fail(EINVAL, "give only one of --count and --undo");
    if (count == 0 || count > kMaxDevices) {
      return Fail(EINVAL, "--count must be from 1 to {}", kMaxDevices);
    }
    if (IsUnderLauncher()) {
      return Fail(EINVAL, "run it outside `triv2 run`, which hides the machine's own nodes");
    }
    Status done = undo_ ? RemoveStandIns() : MakeStandIns(count);
    if (!done && done.error().code != EEXIST && geteuid() != 0) {
      done.error().reason += "; run this as root";
    }
    TRY(done);
    if (undo_) {
      fmt::print("/dev has no stand-ins\n");
    } else {
      fmt::print("/dev has stand-ins for {} device(s), which `triv2 run` will use\n", count);
    }
    return 0;
  }

 private:
  std::optional<uint32_t> count_;
  bool undo_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeSetup() { return std::make_unique<Setup>(); }

}  // namespace trinity::cli
