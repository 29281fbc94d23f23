#include "daemon/in_process/in_process.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include <array>
#include <bit>
#include <csignal>
#include <future>

#include "base/file.h"
#include "base/program.h"
#include "daemon/foreign_thread.h"
#include "ioctl/dispatch.h"

namespace trinity {
namespace {

Identity OwnIdentity() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return {getpid(), getpid(), getuid(), name.data(), gettid()};
}

Failure NullPointer(int code) { return Fail(code, "a pointer is null"); }

// Runs `step` on the loop, and waits for it.
void OnLoop(EventLoop& loop, std::function<void()> step) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(step));
  const std::future<void> done = task->get_future();
  loop.Post([task] { (*task)(); });
  done.wait();
}

class DirectCall final : public Call {
 public:
  std::future<Result<int>> answer() { return answer_.get_future(); }

  Result<Identity> Identify() override { return identity_; }

  Result<UniqueFd> TakeMemory(int fd) override {
    UniqueFd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (!copy && errno == EBADF) return Fail(EBADF, "descriptor {} is not open", fd);
    if (!copy) return FailErrno("cannot copy descriptor {}", fd);
    TRY(CheckIsUsableMemory(copy, fd));
    return copy;
  }

  State CheckState() override { return State::kWaiting; }

  bool PassesReasonsOn() const override { return true; }
  void Refuse(const Error& error) override { answer_.set_value(Failure(error)); }

  void Succeed(std::vector<Output> outputs, int fault_code, Done done) override {
    for (const Output& output : outputs) {
      if (output.address == 0) return Answer(NullPointer(fault_code), done);
      std::ranges::copy(output.bytes, std::bit_cast<std::byte*>(output.address));
    }
    Answer(0, done);
  }

  void GiveBuffer(BufferMaker make, Done done) override {
    Answer(CreateMemfd("triv2-buffer").and_then([&](UniqueFd memfd) {
      return make(memfd.get()).map([&] { return memfd.Release(); });
    }),
           done);
  }

 private:
  void Answer(const Result<int>& result, const Done& done) {
    done(result);
    answer_.set_value(result);
  }

  const Identity identity_ = OwnIdentity();
  std::promise<Result<int>> answer_;
};

// The file is touched on the loop alone.
class DirectConnection final : public Connection {
 public:
  DirectConnection(EventLoop& loop, Device& device) : loop_(loop) {
    OnLoop(loop_,
           [&, opener = OwnIdentity()] { file_ = std::make_shared<OpenFile>(device, opener); });
  }

  ~DirectConnection() override {
    OnLoop(loop_, [this] { file_.reset(); });
  }

  Result<int> Send(unsigned long command, void* argument) override {
    const auto call = std::make_shared<DirectCall>();
    std::future<Result<int>> answer = call->answer();
    loop_.Post([=, this] {
      const Ioctl ioctl = FindIoctl(static_cast<uint32_t>(command));
      const auto address = std::bit_cast<uint64_t>(argument);
      const auto* bytes = static_cast<const std::byte*>(argument);
      const size_t size = ioctl.BytesIn(address);
      Dispatch(ioctl, file_, call, address,
               bytes == nullptr && size != 0 ? Result<Bytes>(NullPointer(EFAULT))
                                             : Bytes(bytes, bytes + size));
    });
    return answer.get();
  }

 private:
  EventLoop& loop_;
  std::shared_ptr<OpenFile> file_;
};

}  // namespace

Result<std::unique_ptr<InProcessDevices>> InProcessDevices::Start(const Settings& settings) {
  auto devices =
      std::make_unique<InProcessDevices>(TRY(StartUp("triv2", settings, TRINITY_EMUL_IN_PROCESS)));
  devices->thread_ = TRY(StartThread([&runtime = devices->runtime_] {
    // The application's signals are for its own threads.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    runtime.loop->Run();
  }));
  return devices;
}

InProcessDevices::~InProcessDevices() {
  if (!thread_.joinable()) return;
  runtime_.loop->Post([this] { runtime_.loop->Stop(); });
}

Result<std::unique_ptr<Connection>> InProcessDevices::Connect(uint32_t index) {
  return std::make_unique<DirectConnection>(*runtime_.loop, runtime_.emulator->device(index));
}

}  // namespace trinity
