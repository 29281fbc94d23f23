#include "daemon/launcher/node_paths.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include <climits>

namespace trinity::launcher {
namespace {

// A misc device, with a minor from the range that the kernel hands out on demand.
constexpr uint32_t kMiscMajor = 10;
constexpr uint32_t kFirstMinor = 100;
constexpr ino_t kFirstInode = 0x7e000000;

}  // namespace

std::optional<std::string> ReadPath(Trap& trap, uint64_t address) {
  // Aligned pieces never reach into a page beyond the string's last.
  constexpr uint64_t kPiece = 512;
  std::string path;
  while (path.size() < PATH_MAX) {
    const uint64_t next = address + path.size();
    const Result<Bytes> piece = trap.thread().Read({next, kPiece - next % kPiece});
    if (!piece) break;
    const std::string_view text = AsText(*piece);
    const size_t end = text.find('\0');
    path += text.substr(0, end);
    if (end != std::string_view::npos) return path;
  }
  return std::nullopt;
}

std::optional<uint32_t> NodeNumber(std::string_view name) {
  constexpr std::string_view kStem = "triv2-";
  if (name == "triv2") return 0;
  if (name.size() != kStem.size() + 1 || !name.starts_with(kStem)) return std::nullopt;
  if (name.back() < '0' || name.back() > '9') return std::nullopt;
  return name.back() - '0';
}

std::optional<uint32_t> NodeNumberAt(const Trap& trap, int directory_fd, std::string_view path) {
  const size_t name_at = path.rfind('/') + 1;
  const std::optional<uint32_t> number = NodeNumber(path.substr(name_at));
  const std::string_view folder = path.substr(0, name_at);
  if (!number || folder == "/dev/") return number;

  const std::string start = path.starts_with('/')      ? trap.ProcPath("root")
                            : directory_fd == AT_FDCWD ? trap.ProcPath("cwd")
                                                       : trap.DescriptorPath(directory_fd);
  struct stat named{};
  struct stat dev{};
  const bool is_dev = stat(fmt::format("{}/{}", start, folder).c_str(), &named) == 0 &&
                      stat(trap.ProcPath("root/dev").c_str(), &dev) == 0 &&
                      named.st_dev == dev.st_dev && named.st_ino == dev.st_ino;
  return is_dev ? number : std::nullopt;
}

struct stat NodeStat(uint32_t number) {
  // The file system and the times are those of /dev.
  struct stat node{};
  stat("/dev", &node);
  node.st_ino = kFirstInode + number;
  node.st_mode = S_IFCHR | 0666;
  node.st_nlink = 1;
  node.st_rdev = makedev(kMiscMajor, kFirstMinor + number);
  node.st_size = 0;
  node.st_blocks = 0;
  return node;
}

struct statx NodeStatx(uint32_t number) {
  const struct stat node = NodeStat(number);
  const auto time = [](timespec when) {
    return statx_timestamp{when.tv_sec, static_cast<uint32_t>(when.tv_nsec)};
  };
  return {.stx_mask = STATX_BASIC_STATS,
          .stx_blksize = static_cast<uint32_t>(node.st_blksize),
          .stx_nlink = 1,
          .stx_uid = node.st_uid,
          .stx_gid = node.st_gid,
          .stx_mode = static_cast<uint16_t>(node.st_mode),
          .stx_ino = node.st_ino,
          .stx_atime = time(node.st_atim),
          .stx_ctime = time(node.st_ctim),
          .stx_mtime = time(node.st_mtim),
          .stx_rdev_major = major(node.st_rdev),
          .stx_rdev_minor = minor(node.st_rdev),
          .stx_dev_major = major(node.st_dev),
          .stx_dev_minor = minor(node.st_dev)};
}

}  // namespace trinity::launcher
