#include "daemon/launcher/trapped_nodes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <climits>

namespace trinity::launcher {
namespace {

// A misc device, with a minor from the range that the kernel hands out on demand.
constexpr uint32_t kMiscMajor = 10;
constexpr uint32_t kFirstMinor = 100;
constexpr ino_t kFirstInode = 0x7e000000;

int DirectoryOf(const Trap& trap, const PathCall& call) {
  return call.directory == PathCall::kNone ? AT_FDCWD : trap.int_argument(call.directory);
}

std::string_view LastName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Nothing if the path cannot be read, or not without waiting.
std::optional<std::string> ReadPath(Trap& trap, const PathCall& call, bool may_wait) {
  const uint64_t address = call.path == PathCall::kNone ? 0 : trap.argument(call.path);
  if (address == 0) return "";
  // Aligned pieces never reach into a page beyond the string's last.
  constexpr uint64_t kPiece = 512;
  std::string path;
  while (path.size() < PATH_MAX) {
    const uint64_t next = address + path.size();
    const UserRange range{next, kPiece - (next % kPiece)};
    if (!may_wait && !trap.thread().IsAtHand(range, /*for_writing=*/false)) break;
    const Result<Bytes> piece = trap.thread().Read(range);
    if (!piece) break;
    const std::string_view text = AsText(*piece);
    const size_t end = text.find('\0');
    path += text.substr(0, end);
    if (end != std::string_view::npos) return path;
  }
  return std::nullopt;
}

// The node that a path names, if its folder, as the thread sees it, is /dev.
std::optional<uint32_t> NodeNumberAt(const Trap& trap, const PathCall& call,
                                     std::string_view path) {
  const int directory_fd = DirectoryOf(trap, call);
  const std::optional<uint32_t> number = NodeNumber(LastName(path));
  const std::string_view folder = path.substr(0, path.size() - LastName(path).size());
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

// The struct stat64 of a 32-bit program.
struct Stat64 {
  processor::Wide32 device;
  uint32_t unused, short_inode, mode, links, uid, gid;
  processor::Wide32 represented_device;
  uint32_t also_unused;
  processor::Wide32 size;
  uint32_t block_size;
  processor::Wide32 blocks;
  uint32_t times[3][2];
  processor::Wide32 inode;
};

Stat64 NodeStat64(uint32_t number) {
  const struct stat node = NodeStat(number);
  const auto low = [](auto value) { return static_cast<uint32_t>(value); };
  Stat64 narrow;
  std::ranges::fill(MutableBytesOf(narrow), std::byte{});  // its padding goes to the caller too
  narrow.device = node.st_dev;
  narrow.inode = narrow.short_inode = low(node.st_ino);
  narrow.mode = node.st_mode;
  narrow.links = low(node.st_nlink);
  narrow.uid = node.st_uid;
  narrow.gid = node.st_gid;
  narrow.represented_device = node.st_rdev;
  narrow.block_size = low(node.st_blksize);
  for (size_t i = 0; const timespec& time : {node.st_atim, node.st_mtim, node.st_ctim}) {
    narrow.times[i][0] = low(time.tv_sec);
    narrow.times[i++][1] = low(time.tv_nsec);
  }
  return narrow;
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

struct statfs NodeStatfs() {
  struct statfs filesystem{};
  statfs("/dev", &filesystem);
  return filesystem;
}

// Returns the flags of an open, which is for the loop to serve; it answers any other call itself.
// An error without a reason is what a real node would answer too.
Result<std::optional<int>> AnswerForNode(Trap& trap, const PathCall& call, uint32_t number) {
  switch (call.kind) {
    case PathCall::Kind::kOpen:
      return trap.int_argument(call.flags);
    case PathCall::Kind::kOpenHow:  // the flags open the struct
      return Load<int>(TRY(trap.thread().Read({trap.argument(call.flags), sizeof(int)})));
    case PathCall::Kind::kStat:
      TRY(trap.Write(trap.argument(call.detail), BytesOf(NodeStat(number))));
      break;
    case PathCall::Kind::kStat64:
      TRY(trap.Write(trap.argument(call.detail), BytesOf(NodeStat64(number))));
      break;
    case PathCall::Kind::kStatx:
      TRY(trap.Write(trap.argument(call.detail), BytesOf(NodeStatx(number))));
      break;
    case PathCall::Kind::kStatfs:
      TRY(trap.Write(trap.argument(call.detail), BytesOf(NodeStatfs())));
      break;
    case PathCall::Kind::kListxattr:  // an empty list
      break;
    case PathCall::Kind::kAccess:
      if ((trap.argument(call.detail) & X_OK) != 0) return Failure(Error{EACCES});
      break;
    case PathCall::Kind::kReadlink:
      return Failure(Error{EINVAL});
    case PathCall::Kind::kGetxattr:
      return Failure(Error{ENODATA});
  }
  trap.Succeed();
  return std::nullopt;
}

}  // namespace

Result<std::shared_ptr<OpenFile>> TrappedNodes::FindOpenFile(Trap& trap, int fd) {
  if (files_.empty()) return nullptr;
  // A copy is quicker to examine than /proc. But closing one flushes the file, so it is only for
  // the driver's ioctls, whose descriptor is all but certain to be ours.
  const UniqueFd copy =
      trap.is_ioctl() ? trap.thread().CopyDescriptor(fd).value_or(UniqueFd()) : UniqueFd();
  // Asking a file system could deadlock, since its server may be one of our clients.
  struct statx info{};
  if (statx(copy.get(), copy ? "" : trap.DescriptorPath(fd).c_str(),
            AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &info) != 0) {
    return ExplainHiddenDescriptor(FailErrno("cannot examine descriptor {}", fd).value());
  }
  const auto found = files_.find({makedev(info.stx_dev_major, info.stx_dev_minor), info.stx_ino});
  return found != files_.end() ? found->second.file : nullptr;
}

void TrappedNodes::OnPathCall(Trap& trap, SideThreads& threads) {
  const PathCall& call =
      *std::ranges::find(PathCallsOf(trap.is_32_bit()), trap.number(), &PathCall::number);
  // Most calls name some other file, which the last part of the path shows without a side thread.
  const std::optional<std::string> glimpse = ReadPath(trap, call, /*may_wait=*/false);
  const bool names_other_file = glimpse && !glimpse->empty() && !NodeNumber(LastName(*glimpse));
  if (names_other_file) return trap.PassThrough();
  const std::optional<uint32_t> opened = NodeOfDescriptor(trap, call);
  if (glimpse && glimpse->empty() && !opened) return trap.PassThrough();

  struct Finding {
    std::optional<uint32_t> number;
    Result<std::optional<int>> open_flags;
  };
  const auto found = std::make_shared<Finding>();
  const auto look = [=, side = trap.ForSideThread(), count = emulator_.device_count()]() mutable {
    const std::optional<std::string> path = ReadPath(side, call, /*may_wait=*/true);
    if (path) found->number = path->empty() ? opened : NodeNumberAt(side, call, *path);
    if (!found->number) return side.PassThrough();
    // Nodes of a daemon or of hardware stay hidden, so that a program sees one set of devices.
    found->open_flags =
        *found->number < count ? AnswerForNode(side, call, *found->number) : Failure(Error{ENOENT});
  };
  threads.Start(look, [this, found, trap]() mutable {
    const Status answered = found->open_flags.and_then([&](std::optional<int> flags) {
      return flags ? Open(trap, *found->number, *flags) : Status();
    });
    if (answered || !trap.IsWaiting()) return;
    const auto& [code, reason] = answered.error();
    if (!reason.empty()) log::Error("triv2-{}: {}", *found->number, reason);
    trap.Refuse(code);
  });
}

// The node that the call is about, should its path be empty.
std::optional<uint32_t> TrappedNodes::NodeOfDescriptor(Trap& trap, const PathCall& call) {
  const bool is_stat = call.kind == PathCall::Kind::kStat || call.kind == PathCall::Kind::kStat64 ||
                       call.kind == PathCall::Kind::kStatx;
  const bool means_descriptor =
      call.path == PathCall::kNone || (is_stat && call.flags != PathCall::kNone &&
                                       (trap.argument(call.flags) & AT_EMPTY_PATH) != 0);
  if (!means_descriptor) return std::nullopt;
  const auto file = FindOpenFile(trap, DirectoryOf(trap, call)).value_or(nullptr);
  return file ? std::optional(file->device().index()) : std::nullopt;
}

Status TrappedNodes::Open(Trap& trap, uint32_t number, int flags) {
  if ((flags & O_DIRECTORY) != 0) return Failure(Error{ENOTDIR});
  if ((flags & O_CREAT) != 0 && (flags & O_EXCL) != 0) return Failure(Error{EEXIST});
  const Identity opener = TRY(trap.thread().Identify());
  const UniqueFd memfd = TRY(CreateMemfd("triv2"));
  // With both bits of the access mode set, a descriptor is good for ioctls alone.
  const UniqueFd file(
      open(DescriptorPath(memfd.get()).c_str(), O_ACCMODE | O_CLOEXEC | (flags & O_NONBLOCK)));
  if (!file) return FailErrno("cannot reopen a memfd in /proc");
  const Inode inode = TRY(InodeOf(file.get()));
  Cleanup watch = TRY(emulator_.close_watcher().WatchLastClose(
      memfd.get(), [this, inode] { files_.erase(inode); }));
  TRY(trap.ReturnDescriptor(file.get(), (flags & O_CLOEXEC) != 0));
  files_[inode] = {std::make_shared<OpenFile>(emulator_.device(number), opener), std::move(watch)};
  return {};
}

}  // namespace trinity::launcher
