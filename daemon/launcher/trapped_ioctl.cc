#include "daemon/launcher/trapped_ioctl.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "ioctl/dispatch.h"

namespace trinity::launcher {
namespace {

// Containers refuse pidfd_getfd, but the caller has our uid, so /proc serves too. The link's own
// mode is the descriptor's, which reopening must not widen. Only a regular file is safe to open.
Result<UniqueFd> Reopen(const Trap& trap, int fd) {
  const std::string path = trap.DescriptorPath(fd);
  struct stat link{};
  struct stat file{};
  if (lstat(path.c_str(), &link) != 0) return Fail(EBADF, "descriptor {} is not open", fd);
  const bool writable = (link.st_mode & S_IRUSR) != 0 && (link.st_mode & S_IWUSR) != 0;
  if (!writable || stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_nlink != 0) {
    return UniqueFd();
  }
  return UniqueFd(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

class TrappedIoctl final : public Call {
 public:
  explicit TrappedIoctl(Trap trap) : trap_(std::move(trap)) {}

  Result<Identity> Identify() override { return trap_.thread().Identify(); }

  Result<UniqueFd> TakeMemfd(int fd) override {
    UniqueFd copy = TRY(trap_.thread().CopyDescriptor(fd).or_else([&](const Error& error) {
      return error.code == EBADF ? Result<UniqueFd>(Failure(error)) : Reopen(trap_, fd);
    }));
    TRY(CheckIsWritableMemfd(copy, fd));
    return copy;
  }

  State CheckState() override {
    return trap_.IsWaiting() ? trap_.thread().CheckState() : State::kGone;
  }

  void Refuse(int code) override { trap_.Refuse(code); }

  void Succeed(std::vector<Output> outputs, int fault_code, Done done) override {
    for (const Output& output : outputs) {
      if (const Status written = trap_.Write(output.address, output.bytes); !written) {
        done(Fail(fault_code, "{}", written.error().reason));
        return Refuse(fault_code);
      }
    }
    done(0);
    trap_.Succeed();
  }

  void GiveBuffer(BufferMaker make, uint64_t /*zero_address*/, Done done) override {
    const Result<int> fd = CreateMemfd("triv2-buffer").and_then([&](const UniqueFd& memfd) {
      return make(memfd.get()).and_then([&] { return trap_.ReturnDescriptor(memfd.get(), true); });
    });
    done(fd);
    if (!fd) Refuse(fd.error().code);
  }

 private:
  Trap trap_;
};

}  // namespace

void ServeIoctl(Trap trap, std::shared_ptr<OpenFile> file) {
  const Ioctl ioctl = FindIoctl(static_cast<uint32_t>(trap.argument(1)));
  const uint64_t address = trap.argument(2);
  Result<Bytes> argument = trap.thread().Read({address, ioctl.BytesIn(address)});
  Dispatch(ioctl, std::move(file), std::make_shared<TrappedIoctl>(std::move(trap)), address,
           std::move(argument));
}

}  // namespace trinity::launcher
