#include "daemon/launcher/arm_program.h"

#include <elf.h>
#include <fcntl.h>

#include <climits>
#include <filesystem>

#include "base/file.h"
#include "ioctl/carrier.h"

namespace trinity::launcher {
namespace {

// Its first PATH_MAX bytes.
template <class Segment>
std::string TextOf(int fd, const Segment& segment) {
  std::string text(std::min<size_t>(segment.p_filesz, PATH_MAX), '\0');
  return ReadAt(fd, segment.p_offset, std::as_writable_bytes(std::span(text))) ? text : "";
}

template <class Header, class Segment>
std::optional<ArmProgram> ExamineAs(int fd, int elf_class, int machine) {
  Header header{};
  if (!ReadAt(fd, 0, MutableBytesOf(header)) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != elf_class || header.e_machine != machine ||
      (header.e_type != ET_EXEC && header.e_type != ET_DYN)) {
    return std::nullopt;
  }
  std::vector<Segment> segments(header.e_phnum);
  if (!ReadAt(fd, header.e_phoff, std::as_writable_bytes(std::span(segments)))) return std::nullopt;

  const bool hard_float = (header.e_flags & EF_ARM_ABI_FLOAT_HARD) != 0;
  ArmProgram program{machine == EM_AARCH64 ? &kArm64 : hard_float ? &kArmhf : &kArmel};
  for (const Segment& segment : segments) {
    if (segment.p_type == PT_INTERP) {
      const std::string text = TextOf(fd, segment);
      program.loader = text.substr(0, text.find('\0'));
    } else if (segment.p_type == PT_NOTE) {
      program.carries_ioctls |= TextOf(fd, segment).find(TRINITY_CARRIER_NOTE) != std::string::npos;
    }
  }
  return program;
}

}  // namespace

std::optional<ArmProgram> ExamineArmProgram(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto wide = ExamineAs<Elf64_Ehdr, Elf64_Phdr>(file.get(), ELFCLASS64, EM_AARCH64);
  return wide ? wide : ExamineAs<Elf32_Ehdr, Elf32_Phdr>(file.get(), ELFCLASS32, EM_ARM);
}

}  // namespace trinity::launcher
