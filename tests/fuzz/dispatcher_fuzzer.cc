// Three users send ioctls to a real emulator on the null back end, through a transport of our own.
#include <fcntl.h>

#include <filesystem>

#include "base/file.h"
#include "emul/emulator.h"
#include "emul/runner/worker_process.h"
#include "ioctl/dispatch.h"
#include "tests/fuzz/dispatcher_step.h"
#include "tests/fuzz/fuzzer.h"

namespace trinity::fuzz {
namespace {

constexpr uint32_t kDevices = 2;
constexpr std::array<uid_t, 3> kUsers{0, 1000, 1001};
constexpr size_t kMaxSteps = 100;
constexpr std::chrono::milliseconds kWaitingPerInput{500};

// What the callers share, as if they had been forked from one process.
struct Callers {
  int Add(UniqueFd fd) {
    descriptors.push_back(std::move(fd));
    return static_cast<int>(descriptors.size() - 1);
  }
  int Find(uint32_t fd) const { return fd < descriptors.size() ? descriptors[fd].get() : -1; }

  EventLoop& loop;
  std::vector<UniqueFd> descriptors;
  Call::State state = Call::State::kWaiting;
  size_t waiting = 0;
};

class FakeCall : public Call {
 public:
  FakeCall(Callers& callers, Identity who, bool unwritable)
      : callers_(callers), who_(std::move(who)), unwritable_(unwritable) {
    ++callers_.waiting;
  }
  ~FakeCall() override { Require(answered_, "every call is answered"); }

  Result<Identity> Identify() override { return who_; }
  State CheckState() override { return callers_.state; }

  Result<UniqueFd> TakeMemory(int fd) override {
    UniqueFd copy(fcntl(callers_.Find(fd), F_DUPFD_CLOEXEC, 0));
    if (!copy) return Fail(EBADF, "descriptor {} is not open", fd);
    return copy;
  }

  void Refuse(const Error& error) override {
    Require(error.code > 0 && error.code < 512,
            "a refusal has an errno that may reach an application");
    Answer();
  }

  void Succeed(std::vector<Output> outputs, int fault_code, Done done) override {
    // Reads them, for the sanitizer to see.
    for (const Output& output : outputs) written_.assign(output.bytes.begin(), output.bytes.end());
    Answer();
    done(unwritable_ && !outputs.empty() ? Fail(fault_code, "read-only") : Result<int>(0));
  }

  void GiveBuffer(BufferMaker make, Done done) override {
    UniqueFd memfd = Must(CreateMemfd("buffer"));
    const Status made = make(memfd.get());
    Answer();
    done(made.map([&] { return callers_.Add(std::move(memfd)); }));
  }

 private:
  void Answer() {
    Require(!std::exchange(answered_, true), "no call is answered twice");
    --callers_.waiting;
    callers_.loop.Stop();
  }

  Callers& callers_;
  const Identity who_;
  const bool unwritable_;
  bool answered_ = false;
  Bytes written_;
};

class Session {
 public:
  explicit Session(const Settings& settings)
      : emulator_(Must(emul::Emulator::Create(*loop_, settings, TRINITY_EMUL_LAUNCHER))) {}

  void Take(const Step& step, ByteView bytes) {
    switch (step.action % Step::kNumActions) {
      case Step::kIoctl:
        return Send(step, bytes);
      case Step::kWrite:
        std::ignore = pwrite(callers_.Find(step.operand % 256), bytes.data(), bytes.size(),
                             static_cast<uint16_t>(step.operand / 256));
        return;
      case Step::kMakeMemfd:
        callers_.Add(Must(CreateMemfd("own")));
        std::ignore = ftruncate(callers_.descriptors.back().get(), step.operand);
        return;
      case Step::kClose:
        if (callers_.Find(step.operand) >= 0) callers_.descriptors[step.operand] = {};
        return;
      case Step::kReopen:
        return files_[step.seat % files_.size()].reset();
      case Step::kKill:
        callers_.state = step.operand % 2 == 0 ? Call::State::kGone : Call::State::kSignalled;
        return;
      default:
        return Wait();
    }
  }

  void End() {
    emulator_->ShutDown();
    Require(callers_.waiting == 0, "shutting down answers every caller");
    files_ = {};
    for (uint32_t index = 0; index < kDevices; ++index) {
      const trinity_emul_status left = emulator_->device(index).GetStatus();
      Require(left.num_open_files + left.num_models + left.num_active_reqs == 0,
              "nothing outlasts its file");
    }
  }

 private:
  void Send(const Step& step, ByteView bytes) {
    const size_t seat = step.seat % files_.size();
    const auto pid = static_cast<pid_t>(100 + seat / kDevices);
    const Identity who{pid, pid, kUsers[seat / kDevices], "fuzzer", pid};
    std::shared_ptr<OpenFile>& file = files_[seat];
    if (!file) file = std::make_shared<OpenFile>(emulator_->device(seat % kDevices), who);

    const Ioctl ioctl = FindIoctl(step.operand);
    const uint64_t address = (step.quirks & Step::kNull) != 0 ? 0 : 0x10000;
    Result<Bytes> argument = Bytes(bytes.begin(), bytes.end());
    argument->resize(ioctl.BytesIn(address));
    if (!argument->empty() && (step.quirks & (Step::kNull | Step::kUnreadable)) != 0) {
      argument = Fail(EFAULT, "a bad pointer");
    }
    auto call = std::make_shared<FakeCall>(callers_, who, (step.quirks & Step::kUnwritable) != 0);
    Dispatch(ioctl, file, std::move(call), address, std::move(argument));
  }

  void Wait() {
    const Clock::time_point start = Clock::now();
    const Cleanup limit = loop_->After(callers_.waiting != 0 ? patience_ : Clock::duration(),
                                       [this] { loop_->Stop(); });
    loop_->Run();
    patience_ -= Clock::now() - start;
    callers_.state = Call::State::kWaiting;
  }

  const std::unique_ptr<EventLoop> loop_ = Must(EventLoop::Create());
  Callers callers_{*loop_};
  const std::unique_ptr<emul::Emulator> emulator_;
  std::array<std::shared_ptr<OpenFile>, kUsers.size() * kDevices> files_;
  Clock::duration patience_ = kWaitingPerInput;
};

Settings SetUp() {
  // At this level every argument is described.
  Must(log::Open("fuzz_dispatcher", log::Level::kTrace, std::filesystem::temp_directory_path()));
  // It stays open for the life of the process, which is no leak.
  Must(emul::OpenWorkerProgram());
  return Must(LoadSettings({.assignments = {fmt::format("device.count={}", kDevices),
                                            "device.backend=null", "main.resv_mem_size=256K"}}));
}

auto CountDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

void Play(const Settings& settings, ByteView input) {
  Session session(settings);
  for (size_t count = 0; count < kMaxSteps && input.size() >= sizeof(Step); ++count) {
    const auto step = Load<Step>(input);
    const size_t size = std::min<size_t>(step.size, input.size() - sizeof step);
    session.Take(step, input.subspan(sizeof step, size));
    input = input.subspan(sizeof step + size);
  }
  session.End();
}

}  // namespace

void Fuzz(ByteView input) {
  static const Settings settings = SetUp();
  const auto before = CountDescriptors();
  Play(settings, input);
  Require(CountDescriptors() <= before, "no descriptor leaks");
}

}  // namespace trinity::fuzz
