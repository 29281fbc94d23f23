// How the launcher treats Arm programs, with an imitated qemu. scripts/test-arm runs real ones.
#include <elf.h>
#include <sys/stat.h>

#include <filesystem>

#include "ioctl/carrier.h"
#include "tests/daemon/launcher/commands.h"

namespace trinity::test {
namespace {

// An installation, a PATH and a root, in which a test chooses what is missing.
class ArmScene : public TempDir {
 public:
  ArmScene() {
    for (const char* file : {"bin/triv2", "libexec/trinity-cuse/triv2-worker",
                             "libexec/trinity-cuse/signal-witness"}) {
      std::filesystem::copy_file(BuildPath(file), MakeFolderFor(file));
    }
  }

  std::string Add(const std::string& name, std::string_view contents = "") const {
    REQUIRE(chmod(MakeFolderFor(name).parent_path().c_str(), 0755) == 0);
    REQUIRE(chmod(Write(name, contents).c_str(), 0755) == 0);
    return *this / name;
  }

  void AddQemu() const { Add("path/qemu-arm", "#!/bin/sh\necho \"$QEMU_LD_PREFIX $*\"\n"); }

  // An armhf program in PATH, with one segment.
  void AddProgram(uint32_t segment_type, const std::string& text) const {
    Elf32_Ehdr header{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB},
                      .e_type = ET_EXEC,
                      .e_machine = EM_ARM,
                      .e_phoff = sizeof header,
                      .e_flags = EF_ARM_ABI_FLOAT_HARD,
                      .e_phnum = 1};
    const Elf32_Phdr segment{.p_type = segment_type,
                             .p_offset = sizeof header + sizeof segment,
                             .p_filesz = static_cast<uint32_t>(text.size())};
    Add("path/app", fmt::format("{}{}{}", AsText(BytesOf(header)), AsText(BytesOf(segment)), text));
  }

  Outcome Launch(const Words& arguments) const {
    return Run(Join({"env", "-C", path(), "PATH=path", "bin/triv2", "run"}, arguments));
  }

 private:
  std::filesystem::path MakeFolderFor(const std::string& name) const {
    std::filesystem::path file = *this / name;
    std::filesystem::create_directories(file.parent_path());
    return file;
  }
};

TEST_CASE("an Arm program is started under qemu, or each thing that is missing is named") {
  const ArmScene scene;
  scene.AddProgram(PT_INTERP, "/lib/its-loader");
  const auto refusal = [&](const Words& flags) {
    const Outcome outcome = scene.Launch(Join(flags, {"app"}));
    CHECK(outcome.status == 126);
    return outcome.err;
  };
  CHECK_THAT(refusal({}), Mentions("app, which is built for armhf: qemu-arm is not on PATH"));
  scene.AddQemu();
  CHECK_THAT(refusal({}), Mentions("needs /lib/its-loader; give --sysroot"));
  CHECK_THAT(refusal({"--sysroot=path"}), Mentions("path has no /lib/its-loader"));
  CHECK_THAT(scene.Launch({"--sysroot=root", "app"}).err, Mentions("root is not a folder"));
  scene.Add("root/lib/its-loader");
  CHECK_THAT(refusal({"--sysroot=root"}), Mentions("install gcc-arm-linux-gnueabihf"));

  const std::string preload = scene.Add("libexec/trinity-cuse/preload/v7l/libtriv2-preload.so");
  CHECK(scene.Launch({"--sysroot=root", "app", "-x"}).out ==
        fmt::format("{} -0 app -U LD_PRELOAD -E LD_PRELOAD={} path/app -x\n", scene / "root",
                    preload));
}

#ifdef __x86_64__  // an Arm processor may run these itself
TEST_CASE("a static Arm program is told that it is cut off, unless it has libnpu-engine") {
  const ArmScene scene;
  scene.AddQemu();
  scene.AddProgram(PT_NOTE, "GNU");
  for (const Words& command : {Words{"app"}, Words{"qemu-arm", "-cpu", "max", "path/app"}}) {
    CHECK_THAT(scene.Launch(command).err,
               Mentions("app is a static armhf program") && Mentions("link it dynamically"));
  }
  scene.AddProgram(PT_NOTE, TRINITY_CARRIER_NOTE);
  const Outcome outcome = scene.Launch({"app"});
  CHECK_THAT(outcome.out, Mentions("path/app"));
  CHECK_THAT(outcome.err, !Mentions("static"));
}
#endif

TEST_CASE("a carried ioctl is served at the guest's addresses, and never writes to a file") {
  CHECK(Run(Shell("$0 carried")).out == kVersion + "ENOTTY 0 EBADF EFAULT ");
}

}  // namespace
}  // namespace trinity::test
