#include "daemon/launcher/stand_in_nodes.h"

#include <fcntl.h>

#include <charconv>
#include <filesystem>

#include "ioctl/stand_in.h"

namespace trinity::launcher {
namespace {

using namespace std::chrono_literals;

// The kernel reports a close just before it drops the mark, and the closer may be held up between
// the two. So after a report we keep looking, now and then and before each ioctl.
constexpr auto kSettlingTime = 1s;
constexpr auto kSettlingPeriod = 20ms;

// All the launchers of a machine may be marking the same /dev/null.
off_t RandomMark() {
  return static_cast<off_t>((uint64_t{arc4random()} << 32 | arc4random()) >> 2);
}

flock ByteLock(short type, off_t mark) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = mark, .l_len = 1};
}

// Whether the open that had this mark has ended. `fd` is our own open of the same stand-in.
bool IsFree(int fd, off_t mark) {
  flock lock = ByteLock(F_WRLCK, mark);
  return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

std::optional<uint32_t> StandInNumber(const std::string& link) {
  std::error_code ignored;
  const auto number = NodeNumber(std::filesystem::read_symlink(link, ignored).filename().string());
  return number && IsStandIn(link) ? number : std::nullopt;
}

}  // namespace

StandInNodes::StandInNodes(EventLoop& loop, emul::Emulator& emulator)
    : loop_(loop), emulator_(emulator), next_mark_(RandomMark()) {}

Result<std::shared_ptr<OpenFile>> StandInNodes::FindOpenFile(Trap& trap, int fd) {
  const Result<std::string_view> info = trap.thread().DescribeDescriptor(fd);
  if (!info) return ExplainHiddenDescriptor(info.error());
  const std::optional<off_t> mark = FindMark(*info);
  if (settling_) ReleaseClosed(mark);
  if (!mark) return Adopt(trap, fd, static_cast<int>(ProcNumber(*info, "flags", 8)));
  return files_.at(*mark).file;
}

// The mark is the last word of a line such as "lock:\t1: OFDLCK ADVISORY  READ -1 00:06:4 77 77".
std::optional<off_t> StandInNodes::FindMark(std::string_view descriptor_info) const {
  for (size_t at = 0; (at = descriptor_info.find("OFDLCK", at)) != std::string_view::npos;) {
    at = descriptor_info.find('\n', at);
    const std::string_view line = descriptor_info.substr(0, at);
    off_t mark = 0;
    std::from_chars(line.begin() + line.rfind(' ') + 1, line.end(), mark);
    if (files_.contains(mark)) return mark;
  }
  return std::nullopt;
}

Result<std::shared_ptr<OpenFile>> StandInNodes::Adopt(Trap& trap, int fd, int flags) {
  if ((flags & O_PATH) != 0) return nullptr;
  // The links of a process that is not dumpable are hidden from us, but those of our copies are
  // not.
  const UniqueFd copy = trap.thread().CopyDescriptor(fd).value_or(UniqueFd());
  const std::string link = copy ? DescriptorPath(copy.get()) : trap.DescriptorPath(fd);
  const std::optional<uint32_t> number = StandInNumber(link);
  if (!number || *number >= emulator_.device_count()) return nullptr;

  // A container does not let us copy the caller's descriptor, and one that is open for ioctls alone
  // can hold no lock. In those cases we mark a new open, and replace the caller's with it.
  const int access = (flags & O_ACCMODE) == O_ACCMODE ? O_RDWR : flags & O_ACCMODE;
  UniqueFd twin;
  if (!copy || access != (flags & O_ACCMODE)) {
    twin = UniqueFd(open(link.c_str(), access | (flags & O_NONBLOCK) | O_CLOEXEC));
    if (!twin) return FailErrno("cannot open triv2-{} for the caller", *number);
  }
  const int marked = twin ? twin.get() : copy.get();
  const Identity opener = TRY(trap.thread().Identify());
  std::shared_ptr<Lookout> lookout = TRY(LookoutFor(marked));
  const off_t mark = next_mark_++;
  const flock lock = ByteLock(access == O_WRONLY ? F_WRLCK : F_RDLCK, mark);
  if (fcntl(marked, F_OFD_SETLK, &lock) != 0) {
    return FailErrno("cannot mark an open of triv2-{}; has some program locked /dev/null?",
                     *number);
  }
  if (twin) TRY(trap.ReplaceDescriptor(fd, marked, (flags & O_CLOEXEC) != 0));
  auto file = std::make_shared<OpenFile>(emulator_.device(*number), opener);
  files_[mark] = {file, std::move(lookout)};
  return file;
}

Result<std::shared_ptr<StandInNodes::Lookout>> StandInNodes::LookoutFor(int fd) {
  std::weak_ptr<Lookout>& known = lookouts_[TRY(InodeOf(fd))];
  if (auto lookout = known.lock()) return lookout;
  auto lookout = std::make_shared<Lookout>();
  lookout->fd = UniqueFd(open(DescriptorPath(fd).c_str(), O_RDONLY | O_CLOEXEC));
  if (!lookout->fd) return FailErrno("cannot open a node for ourselves");
  lookout->watch = TRY(emulator_.close_watcher().WatchEveryClose(fd, [this] { OnSomeClose(); }));
  known = lookout;
  return lookout;
}

void StandInNodes::OnSomeClose() {
  last_close_ = Clock::now();
  if (!settling_) ReleaseClosedSoon();
}

void StandInNodes::ReleaseClosedSoon() {
  settling_ = loop_.After(kSettlingPeriod, [this] {
    ReleaseClosed(std::nullopt);
    settling_ = {};
    if (!files_.empty() && Clock::now() - last_close_ < kSettlingTime) ReleaseClosedSoon();
  });
}

void StandInNodes::ReleaseClosed(std::optional<off_t> known_open) {
  std::erase_if(files_, [&](const auto& item) {
    return item.first != known_open && IsFree(item.second.lookout->fd.get(), item.first);
  });
}

}  // namespace trinity::launcher
