#include "daemon/launcher/qemu.h"

#include <sys/personality.h>

#include <filesystem>
#include <sstream>

#include "base/file.h"
#include "base/program.h"

namespace trinity::launcher {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kRootVariable = "QEMU_LD_PREFIX";
constexpr const char* kGuestVariables = "QEMU_SET_ENV";  // NAME=VALUE,...
constexpr std::string_view kPreloadIs = "LD_PRELOAD=";
constexpr std::string_view kAnyPlatform = "$PLATFORM";  // glibc's loader fills it in

std::string Variable(const char* name, const char* otherwise = "") {
  const char* value = getenv(name);
  return value != nullptr ? value : otherwise;
}

Words Split(const std::string& list, char separator) {
  Words items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, separator);) items.push_back(item);
  return items;
}

bool FileExists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// The file that execvp would run; empty if there is none.
std::string FindProgram(const std::string& name) {
  const auto can_run = [](const std::string& path) {
    std::error_code ignored;
    return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
  };
  if (name.find('/') != std::string::npos) return can_run(name) ? name : "";
  for (const std::string& folder : Split(Variable("PATH", "/bin:/usr/bin") + ':', ':')) {
    std::string path = (folder.empty() ? "." : folder) + '/' + name;
    if (can_run(path)) return path;
  }
  return "";
}

bool ProcessorRuns([[maybe_unused]] const ArmAbi& abi) {
#ifdef __aarch64__
  if (&abi == &kArm64) return true;
  // The kernel refuses this where the processor has no 32-bit mode, as Apple's have not.
  const int before = personality(PER_LINUX32);
  if (before >= 0) personality(before);
  return before >= 0;
#else
  return false;
#endif
}

bool RunsNatively(const ArmProgram& program, const std::string& sysroot) {
  return ProcessorRuns(*program.abi) &&
         (program.loader.empty() || (sysroot.empty() && FileExists(program.loader)));
}

Result<std::string> FindQemu(const ArmAbi& abi) {
  for (const char* suffix : {"", "-static"}) {
    std::string path = FindProgram(std::string(abi.qemu) + suffix);
    if (!path.empty()) return path;
  }
  return Fail(ENOENT, "{} is not on PATH; install qemu-user", abi.qemu);
}

// The machine's own root is preferred to Debian's cross root. Any loader would find the machine's C
// library first, and a C library works only with its own loader.
Result<std::string> FindRoot(const ArmProgram& program) {
  if (std::string chosen = Variable(kRootVariable); !chosen.empty()) {
    if (FileExists(chosen + '/' + program.loader)) return chosen;
    return Fail(ENOENT, "{} has no {}; give --sysroot the root that the program was built for",
                chosen, program.loader);
  }
  std::string cross_root = fmt::format("/usr/{}", program.abi->triplet);
  if (FileExists(program.loader)) return "/";
  if (FileExists(cross_root + program.loader)) return cross_root;
  if (program.loader != program.abi->loader) {
    return Fail(ENOENT, "it needs {}; give --sysroot the root that has that", program.loader);
  }
  return Fail(ENOENT, "{} has no {}; install libc6-{}-cross, or give --sysroot DIR", cross_root,
              program.loader, program.abi->name);
}

std::string PreloadIn(const std::string& folder, std::string_view platform) {
  return fmt::format("{}/{}/" TRINITY_PRELOAD_NAME, folder, platform);
}

Status CheckPreload(const ArmAbi& abi) {
  const std::string path = PreloadIn(BesideProgram(TRINITY_PRELOAD_FROM_BIN), abi.platform);
  if (FileExists(path)) return {};
  return Fail(ENOENT, "{} is missing; install gcc-{}, and build trinity-cuse again", path,
              abi.triplet);
}

void WarnIfCutOff(const std::string& name, const ArmProgram& program) {
  if (program.loader.empty() && !program.carries_ioctls) {
    Say(
        fmt::format("{} is a static {} program, so under qemu its ioctls cannot reach the device; "
                    "link it dynamically, use libnpu-engine.a, or run it on an Arm kernel",
                    name, program.abi->name));
  }
}

// The guest is the first of qemu's arguments that is an Arm program.
void WarnOfGuest(const Words& command) {
  const std::string name = std::filesystem::path(command.front()).filename();
  if (!name.starts_with(kArm64.qemu) && !name.starts_with(kArmhf.qemu)) return;
  for (const std::string& word : std::span(command).subspan(1)) {
    const std::optional<ArmProgram> guest = ExamineArmProgram(word);
    if (!guest) continue;
    const Status loaded = guest->loader.empty() ? Status() : CheckPreload(*guest->abi);
    if (!loaded) Say(fmt::format("{} cannot reach the device: {}", word, loaded.error().reason));
    return WarnIfCutOff(word, *guest);
  }
}

}  // namespace

Result<QemuSetting> QemuSetting::Export(const std::string& sysroot) {
  QemuSetting setting;
  if (!sysroot.empty()) {
    std::error_code error;
    setting.sysroot_ = std::filesystem::canonical(sysroot, error);
    if (error || !std::filesystem::is_directory(setting.sysroot_, error)) {
      return Fail(ENOTDIR, "--sysroot {} is not a folder", sysroot);
    }
    setenv(kRootVariable, setting.sysroot_.c_str(), 1);
  }
  if (CheckPreload(kArm64) || CheckPreload(kArmhf)) TRY(setting.ExportPreload());
  return setting;
}

// Of several values for one name, qemu takes the last.
Status QemuSetting::ExportPreload() {
  std::string variables = Variable(kGuestVariables);
  preload_list_ = Variable("LD_PRELOAD");
  for (const std::string& each : Split(variables, ',')) {
    if (each.starts_with(kPreloadIs)) preload_list_ = each.substr(kPreloadIs.size());
  }
  // An outer launcher has done it.
  if (preload_list_.ends_with(PreloadIn("", kAnyPlatform))) return {};

  std::string folder = BesideProgram(TRINITY_PRELOAD_FROM_BIN);
  // Neither list has a way to quote its separators.
  if (folder.find_first_of(" ,:$") != std::string::npos) {
    constexpr std::string_view kStem = "triv2-preload-";
    PrivateFolder::RemoveAbandoned(P_tmpdir, kStem);
    alias_ = TRY(PrivateFolder::Create(P_tmpdir, kStem, 0755));
    const std::string link = alias_.path() + "/preload";
    if (symlink(folder.c_str(), link.c_str()) != 0) return FailErrno("cannot make {}", link);
    folder = link;
  }
  if (preload_list_.find(',') != std::string::npos) preload_list_.clear();
  preload_list_ += (preload_list_.empty() ? "" : ":") + PreloadIn(folder, kAnyPlatform);
  variables += fmt::format("{}{}{}", variables.empty() ? "" : ",", kPreloadIs, preload_list_);
  setenv(kGuestVariables, variables.c_str(), 1);
  return {};
}

Result<Words> QemuSetting::Adapt(const Words& command) const {
  const std::string& name = command.front();
  const std::string path = FindProgram(name);
  const std::optional<ArmProgram> program = ExamineArmProgram(path);
  if (!program) WarnOfGuest(command);
  if (!program || RunsNatively(*program, sysroot_)) return command;

  const auto emulate = [&]() -> Result<Words> {
    Words words{TRY(FindQemu(*program->abi)), "-0", name, "-U", "LD_PRELOAD"};
    if (program->loader.empty()) return words;
    // In the environment, it is there for the program's children too.
    setenv(kRootVariable, TRY(FindRoot(*program)).c_str(), 1);
    TRY(CheckPreload(*program->abi));
    // The library gives AddressSanitizer this as a default, but a program's own defaults replace
    // that.
    setenv("ASAN_OPTIONS", ("verify_asan_link_order=0:" + Variable("ASAN_OPTIONS")).c_str(), 1);
    // Only glibc's loader expands $PLATFORM.
    std::string list = preload_list_;
    list.replace(list.rfind(kAnyPlatform), kAnyPlatform.size(), program->abi->platform);
    words.insert(words.end(), {"-E", std::string(kPreloadIs) + list});
    return words;
  };
  Result<Words> words = emulate();
  if (!words) {
    return Fail(ENOEXEC, "cannot run {}, which is built for {}: {}", name, program->abi->name,
                words.error().reason);
  }
  WarnIfCutOff(name, *program);
  words->push_back(path);
  words->insert(words->end(), command.begin() + 1, command.end());
  return words;
}

Result<std::string> DescribeWayToRun(const ArmAbi& abi) {
  const ArmProgram program{&abi, std::string(abi.loader)};
  if (RunsNatively(program, "")) return "natively";
  const std::string qemu = TRY(FindQemu(abi));
  TRY(CheckPreload(abi));
  const std::string root = TRY(FindRoot(program));
  return fmt::format("with {} and {}", qemu, root);
}

}  // namespace trinity::launcher
