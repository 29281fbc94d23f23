// The line between a mistake and correct use, request by request.
#include <csignal>
#include <future>

#include "base/cleanup.h"
#include "tests/ioctl/sample_job.h"
#include "tests/support/transports.h"

namespace trinity::test {
namespace {

// The launcher would print the findings, and make them its status. In-process they go to the log.
class CheckedDevice {
 public:
  explicit CheckedDevice(const std::string& backend = "sim")
      : transport_(AvoidLauncher()),
        emulator_({"device.check=true", "device.backend=" + backend}) {}

  const RawDevice& device() const { return device_; }
  std::string Log() const { return emulator_.Log(); }

  // The kinds so far, each followed by a space.
  std::string Kinds() const {
    const std::string log = Log();
    std::string kinds;
    for (size_t at = 0; (at = log.find("check: ", at)) != std::string::npos;) {
      at += std::string_view("check: ").size();
      kinds += log.substr(at, log.find(' ', at) + 1 - at);
    }
    return kinds;
  }

  // Does `meanwhile` while the jobs are in flight.
  void Fly(
      const std::vector<const RawJob*>& jobs,
      const std::function<void()>& meanwhile = [] {}) const {
    REQUIRE(device_.Control(TRINITY_EMUL_SUSPEND) == 0);
    std::vector<std::future<int>> results;
    for (const RawJob* job : jobs) {
      results.push_back(std::async(std::launch::async, [job] { return job->Run(); }));
      REQUIRE(Eventually([&] { return device_.Status().num_active_reqs == results.size(); }));
    }
    meanwhile();
    REQUIRE(device_.Control(TRINITY_EMUL_RESUME) == 0);
    for (std::future<int>& result : results) CHECK(result.get() == 0);
  }

  int Free(int fd) const {
    return device_.Send(TRINITY_IOCTL_HWMEM_DEALLOC, trinity_ioctl_hwmem{.dbuf_fd = fd});
  }

 private:
  static Cleanup AvoidLauncher() {
    if (UsesCuse()) return {};
    setenv("TRIV2_TRANSPORT", "in-process", 1);
    return Cleanup([] { unsetenv("TRIV2_TRANSPORT"); });
  }

  Cleanup transport_;
  EmulatorUnderTest emulator_;
  RawDevice device_;
};

void Share(RawJob& job, SampleSegment segment, const RawBuffer& buffer, int32_t offset = 0) {
  job.segments[segment].fd = UniqueFd(dup(buffer.fd.get()));
  job.TableEntry((TRIV2_SEGMENT_OFFSETS_AT / sizeof(int32_t)) + segment) = offset;
}

void Flip(const RawBuffer& buffer, size_t at) { buffer.mapping.bytes()[at] ^= std::byte{1}; }

TEST_CASE("requests may share weights and inputs, and write to neighbouring bytes") {
  const CheckedDevice checked;
  SampleJob first(checked.device(), CountingModel(3));
  SampleJob second(checked.device(), CountingModel(3));
  const RawBuffer outputs = checked.device().Allocate(128);
  Share(second, kSampleWeights, first.segments[kSampleWeights]);
  Share(second, kSampleInput, first.segments[kSampleInput]);
  Share(first, kSampleOutput, outputs);
  Share(second, kSampleOutput, outputs, 64);
  checked.Fly({&first, &second});
  CHECK(checked.Kinds().empty());
  Share(second, kSampleOutput, outputs, 63);
  checked.Fly({&first, &second});
  CHECK(checked.Kinds() == "shared-in-flight ");
}

TEST_CASE("an output that is another request's input is shared, and not also changed") {
  const CheckedDevice checked;
  const SampleJob first(checked.device(), CountingModel(3));
  SampleJob second(checked.device(), CountingModel(3));
  Share(second, kSampleInput, first.segments[kSampleOutput]);
  checked.Fly({&first, &second});
  CHECK(checked.Kinds() == "shared-in-flight ");
}

TEST_CASE("a repeating request may be fed, and is in flight until it is stopped") {
  const CheckedDevice checked;
  SampleJob repeating(checked.device(), CountingModel(3));
  SampleJob other(checked.device(), CountingModel(3));
  Share(other, kSampleScratch, repeating.segments[kSampleScratch]);
  repeating.input.output_mode = TRINITY_OUTPUT_HW;
  REQUIRE(repeating.Run() == 0);
  Flip(repeating.segments[kSampleInput], 1);
  REQUIRE(checked.device().Call(TRINITY_IOCTL_STOP_REQUESTS) == 0);
  REQUIRE(other.Run() == 0);
  CHECK(checked.Kinds().empty());
  REQUIRE(repeating.Run() == 0);
  REQUIRE(other.Run() == 0);
  CHECK_THAT(checked.Log(), Mentions("writes the working memory in segment 1"));
}

TEST_CASE("the next frame may go beside the input, and repeats of a change are told once") {
  const CheckedDevice checked;
  SampleJob job(checked.device(), CountingModel(3));
  const RawBuffer frames = checked.device().Allocate(192, Bytes(192));
  Share(job, kSampleInput, frames, 64);
  checked.Fly({&job}, [&] {
    Flip(frames, 63);
    Flip(frames, 128);
  });
  CHECK(checked.Kinds().empty());
  for (const size_t at : {64, 127}) checked.Fly({&job}, [&] { Flip(frames, at); });
  CHECK(checked.Kinds() == "changed-in-flight ");
}

TEST_CASE("weights and the program may be rewritten between runs, but not during one") {
  const CheckedDevice checked("null");
  const SampleJob job(checked.device(), CountingModel(3));
  for (const RawBuffer* buffer : {&job.segments[kSampleWeights], &job.program}) {
    REQUIRE(job.Run() == 0);
    Flip(*buffer, 40);
  }
  REQUIRE(job.Run() == 0);
  CHECK(checked.Kinds().empty());
  checked.Fly({&job}, [&] {
    Flip(job.segments[kSampleWeights], 0);
    Flip(job.program, 40);
  });
  CHECK_THAT(checked.Log(), Mentions("changed the weights") && Mentions("changed the program"));
}

TEST_CASE("a change in a long flight is found before it can be undone") {
  const CheckedDevice checked;
  const SampleJob job(checked.device(), CountingModel(3));
  checked.Fly({&job}, [&] {
    Flip(job.segments[kSampleInput], 0);
    CHECK(Eventually([&] { return checked.Kinds() == "changed-in-flight "; }));
    Flip(job.segments[kSampleInput], 0);
  });
}

TEST_CASE("a model without a header is checked by its program, and a foreign one by its header") {
  const bool has_header = GENERATE(false, true);
  const CheckedDevice checked("null");
  const Bytes file = CountingModel(3);
  const model::Tvn tvn = Must(model::ParseTvn(file));
  const RawJob job(checked.device(), has_header ? TextBytes("foreign") : tvn.program,
                   {256, 128, 64, 63}, has_header ? BytesOf(tvn.meta) : ByteView());
  Flip(job.segments[kSampleInput], 1);
  checked.Fly({&job}, [&] { Flip(job.segments[kSampleScratch], 0); });
  CHECK(checked.Kinds() == "short-buffer ");
  checked.Fly({&job}, [&] { Flip(job.segments[kSampleInput], 0); });
  CHECK(checked.Kinds() == "short-buffer changed-in-flight ");
}

TEST_CASE("a buffer may be freed under a request, but not named once it is freed and closed") {
  const CheckedDevice checked;
  SampleJob job(checked.device(), CountingModel(3));
  const int fd = job.segments[kSampleInput].fd.get();
  checked.Fly({&job}, [&] { CHECK(checked.Free(fd) == 0); });
  CHECK(checked.Kinds().empty());
  // The number stays taken, since an in-process device would reuse it.
  REQUIRE(dup2(STDIN_FILENO, fd) == fd);
  CHECK(job.Run() == EINVAL);
  CHECK(checked.Free(fd) == EINVAL);
  CHECK(checked.Kinds() == "use-after-free double-free ");
}

TEST_CASE("a program or a table that is longer than what was asked for is a short buffer") {
  const CheckedDevice checked("null");
  const RawBuffer program = checked.device().Allocate(100);
  checked.device().Get(TRINITY_IOCTL_REGISTER_MODEL,
                       trinity_ioctl_model{.dbuf_fd = program.fd.get(), .program_size = 101});
  RawJob job(checked.device(), TextBytes("any"), {4096});
  job.table = checked.device().Allocate(1024);
  job.input.dbuf_fd = job.table.fd.get();
  CHECK(job.Run() == 0);
  CHECK(checked.Kinds() == "short-buffer short-buffer ");
}

TEST_CASE("a buffer that another process frees is no leak, though its allocator has gone") {
  if (!UsesCuse()) return;
  const CheckedDevice checked;
  const RawDevice& device = checked.device();
  std::array<int, 2> go_on{};
  REQUIRE(pipe(go_on.data()) == 0);
  const UniqueFd waiting_end(go_on[0]);
  const UniqueFd telling_end(go_on[1]);
  CHECK(Fork([&] {
          const RawBuffer buffer = device.Allocate(100);
          if (fork() != 0) return 0;
          char word = 0;
          return read(waiting_end.get(), &word, 1) == 1 ? checked.Free(buffer.fd.get()) : -1;
        }).Wait() == 0);
  // The report of a later process's leak shows that a sweep has seen the first one gone.
  const auto await_sweep = [&](uint64_t bytes) {
    CHECK(Fork([&] { return device.Allocate(bytes).fd ? 0 : 1; }).Wait() == 0);
    const std::string text = fmt::format("({} bytes)", bytes);
    CHECK(Eventually([&] { return checked.Log().find(text) != std::string::npos; }));
  };
  await_sweep(200);
  REQUIRE(write(telling_end.get(), "!", 1) == 1);
  CHECK(Eventually([&] { return device.Status().num_buffers == 0; }));
  await_sweep(300);
  CHECK_THAT(checked.Log(), !Mentions("(100 bytes)"));
}

TEST_CASE("a user whose survey is stuck holds up no other user") {
  if (!UsesCuse()) return;
  ON_EMULATOR("device.check=true", "device.backend=null");
  const RawDevice device;
  const SampleJob first(device, CountingModel(1));
  // Nothing has run, so the one worker is this user's surveyor.
  const std::vector<pid_t> workers = ChildrenOf(emulator.devices_pid(), "triv2-worker");
  REQUIRE(workers.size() == 1);
  const uint32_t buffers_of_job = device.Status().num_buffers;
  REQUIRE(kill(workers[0], SIGSTOP) == 0);
  const Fork stuck([&] { return SampleJob(device, CountingModel(2)).Run(); });
  const int models = As(kAlice, [&] {
    // The stuck job registers its model as soon as it has its buffers.
    if (!Eventually([&] { return device.Status().num_buffers == 2 * buffers_of_job; })) return -1;
    const SampleJob job(device, CountingModel(3));
    return job.Run() == 0 ? static_cast<int>(device.Status().num_models) : -1;
  });
  CHECK(models == 2);
  kill(workers[0], SIGCONT);
}

}  // namespace
}  // namespace trinity::test
