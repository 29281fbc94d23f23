#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "daemon/launcher/launcher.h"
#include "daemon/launcher/qemu.h"
#include "ioctl/device_node.h"
#include "ioctl/stand_in.h"

namespace trinity::cli {
namespace {

struct Diagnosis {
  bool works = false;
  std::string detail;
  std::string remedy;
  std::string nodes;  // the launcher's kind, if a trial has shown it
};

Diagnosis Works(std::string detail) { return {.works = true, .detail = std::move(detail)}; }

Diagnosis Broken(std::string detail, std::string remedy) {
  return {.detail = std::move(detail), .remedy = std::move(remedy)};
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool KernelOffersCuse() {
  if (Exists("/sys/class/misc/cuse")) return true;
  utsname system{};
  uname(&system);
  const auto modules =
      ReadFile(fmt::format("/lib/modules/{}/modules.dep", FieldText(system.release)), 64 << 20);
  return modules && AsText(*modules).find("/cuse.ko") != std::string_view::npos;
}

bool UnitIsInstalled() {
  constexpr std::array kFolders{"/etc", "/usr/local/lib", "/usr/lib", "/lib"};
  return std::ranges::any_of(kFolders, [](const char* folder) {
    return Exists(fmt::format("{}/systemd/system/trinity-cuse.service", folder));
  });
}

Diagnosis ExplainMissingNode() {
  if (!KernelOffersCuse()) {
    return Broken("this kernel has no CUSE, or its modules are not installed",
                  "boot a kernel built with CONFIG_CUSE, or do without the service");
  }
  if (Exists("/sys/class/misc/cuse") && !Exists("/dev/cuse")) {
    return Broken("the kernel has CUSE, but /dev/cuse is not visible here",
                  "in a container, start the service on the host and pass /dev/triv2-0 in");
  }
  if (!Exists("/run/systemd/system")) {
    return Broken("the daemon is not running, and there is no systemd to start it",
                  "as root, run `modprobe cuse` and then `trinity-cuse`");
  }
  if (!UnitIsInstalled()) {
    return Broken("trinity-cuse.service is not installed",
                  "run `cpack` in the build folder, and install the package that it makes");
  }
  return Broken("trinity-cuse.service is not running",
                "run `sudo systemctl start trinity-cuse`; if that fails, "
                "`sudo journalctl -u trinity-cuse` says why");
}

bool ListsMember(const group& owners, std::string_view name) {
  for (char* const* member = owners.gr_mem; *member != nullptr; ++member) {
    if (*member == name) return true;
  }
  return false;
}

Diagnosis ExplainRefusal(const struct stat& node) {
  const group* owners = getgrgid(node.st_gid);
  if (owners == nullptr || node.st_gid == 0 || (node.st_mode & S_IWGRP) == 0) {
    return Broken("/dev/triv2-0 has not been given to a group",
                  "install 70-trinity-cuse.rules and the group triv2, and restart the daemon");
  }
  const passwd* user = getpwuid(getuid());
  if (user != nullptr && ListsMember(*owners, user->pw_name)) {
    return Broken(fmt::format("you joined the group {} after this login began", owners->gr_name),
                  fmt::format("log in again, or run `newgrp {}`", owners->gr_name));
  }
  return Broken(
      fmt::format("/dev/triv2-0 is for the group {}, and you are not in it", owners->gr_name),
      fmt::format("run `sudo usermod -aG {} $USER`, and log in again", owners->gr_name));
}

// The one step that needs the daemon's privilege, so a device can answer queries and still fail it.
Status AllocateBuffer(const DeviceNode& node) {
  trinity_ioctl_hwmem request{.type = TRINITY_HWMEM_DMA_IOMMU, .size = 1};
  const UniqueFd buffer(TRY(node.Send(ioctls::kHwmemAlloc, request)));
  return {};
}

Diagnosis TryDevice(const DeviceNode& node) {
  const auto identity = node.Identify();
  if (!identity) {
    return Broken(identity.error().reason, "unload the driver or stop the program that serves it");
  }
  if (identity->transport == TRINITY_EMUL_LAUNCHER) {
    return Broken("hidden by the `triv2 run` around this command", "run `triv2 doctor` outside it");
  }
  if (const Status allocated = AllocateBuffer(node); !allocated) {
    return Broken(allocated.error().reason,
                  allocated.error().code == EPERM
                      ? "the daemon needs CAP_SYS_PTRACE, kernel.yama.ptrace_scope below 3, and "
                        "a caller that is not under a debugger"
                      : "see `triv2 status` and `sudo journalctl -u trinity-cuse`");
  }
  const auto status = node.Query(ioctls::kEmulStatus);
  if (status && status->firmware_loaded == 0) {
    return Broken("/dev/triv2-0 has no firmware, so runs fail", "run `triv2 control load`");
  }
  if (status && status->suspended != 0) {
    return Broken("/dev/triv2-0 is suspended, so runs wait", "run `triv2 control resume`");
  }
  return Works(fmt::format("/dev/triv2-0 is served by trinity-cuse {}, back end {}",
                           FieldText(identity->release), FieldText(identity->backend)));
}

Diagnosis ExamineService(const Result<DeviceNode>& node) {
  if (node) return TryDevice(*node);
  struct stat info{};
  if (node.error().code == EACCES && stat(NodePath(0).c_str(), &info) == 0) {
    return ExplainRefusal(info);
  }
  const int code = node.error().code;
  if (code == ENOENT || code == ENODEV || code == ENXIO) return ExplainMissingNode();
  return Broken(node.error().reason, "remove that cause");
}

Diagnosis ExamineLauncher() {
  using enum launcher::NodeKind;
  if (IsUnderLauncher()) return Works("this command is running under it");
  const Result<launcher::NodeKind> nodes = launcher::TryLauncher();
  if (!nodes) {
    return Broken(nodes.error().reason, nodes.error().code == ENODEV
                                            ? "run `triv2 setup` as root"
                                            : "remove that cause, or use the service");
  }
  const char* how = *nodes == kPresent ? "stand-ins in /dev" : "a /dev of the command's own";
  return {.works = true,
          .detail = fmt::format("`triv2 run -- COMMAND` gives a command a device of its own, with "
                                "{} nodes: {}",
                                NameOf(*nodes), how),
          .nodes = std::string(NameOf(*nodes))};
}

Diagnosis ExamineArm(const launcher::ArmAbi& abi, const Diagnosis& launched) {
  const Result<std::string> way = launcher::DescribeWayToRun(abi);
  if (!way) return Broken(way.error().reason, "");
  if (!launched.works) return Broken("it needs the launcher", "");
  return Works(fmt::format("`triv2 run` runs {} programs {}", abi.name, *way));
}

void Print(std::string_view way, const Diagnosis& diagnosis) {
  fmt::print("{:<9} {}: {}\n", way, diagnosis.works ? "works" : "does not work",
             Printable(diagnosis.detail));
  if (!diagnosis.remedy.empty()) {
    fmt::print("{:<9} to mend it: {}\n", "", Printable(diagnosis.remedy));
  }
}

Json ToJson(const Diagnosis& diagnosis) {
  Json json{{"works", diagnosis.works}, {"detail", diagnosis.detail}, {"remedy", diagnosis.remedy}};
  if (!diagnosis.nodes.empty()) json["nodes"] = diagnosis.nodes;
  return json;
}

class Doctor : public Command {
 public:
  std::vector<Argument> Arguments() override { return {{"--json", &json_, "Print JSON"}}; }

  Result<int> Run() override {
    const Diagnosis service = ExamineService(DeviceNode::Open(0));
    const Diagnosis launched = ExamineLauncher();
    if (json_) {
      Json json{{"launcher", ToJson(launched)}, {"service", ToJson(service)}};
      for (const auto* abi : launcher::kArmAbis) {
        json["arm"][std::string(abi->name)] = ToJson(ExamineArm(*abi, launched));
      }
      PrintJson(json);
    } else {
      Print("launcher", launched);
      Print("service", service);
      for (const auto* abi : launcher::kArmAbis) Print(abi->name, ExamineArm(*abi, launched));
    }
    return launched.works || service.works ? 0 : 1;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeDoctor() { return std::make_unique<Doctor>(); }

}  // namespace trinity::cli
