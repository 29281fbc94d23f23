// library_client MODEL.tvn SCENARIO [fixed]: applications of libnpu-engine. Each mistake has a
// corrected twin, and the other scenarios are correct use that checks or posted drivers make hard.
#include <fcntl.h>
#include <libnpuhost.h>
#include <misc/trinity_emul.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#define MUST(condition) ((condition) ? void() : (std::puts("failed: " #condition), std::exit(1)))

namespace {

const char* model_path;
bool fixed;

void Control(uint32_t control) {
  static const int fd = open("/dev/triv2-0", O_RDWR);
  MUST(ioctl(fd, TRINITY_IOCTL_EMUL_CONTROL, &control) == 0);
}

struct App {
  explicit App(uint32_t device = 0) {
    npubin_meta* meta = getNPUmodel_metadata(model_path, false);
    generic_buffer file{.filepath = model_path, .size = meta->size, .type = BUFFER_FILE};
    MUST(getNPUdeviceByType(&dev, NPUCOND_TRIV2_CONN_SOCIP, device) == 0);
    MUST(registerNPUmodel(dev, &file, &model) == 0);
    MUST(setNPU_constraint(dev, model, {300'000, NPU_PRIORITY_MID}) == 0);
    input = Allocate(meta->segment_size[meta->input_seg_idx[0]]);
    output = Allocate(meta->segment_size[meta->output_seg_idx[0]]);
    std::memset(input.bufs[0].addr, 0, input.bufs[0].size);
    std::free(meta);
  }
  App(const App&) = delete;
  ~App() { putNPUdevice(dev); }

  generic_buffers Allocate(uint64_t size) const {
    generic_buffers buffers{1, {{.size = size, .type = BUFFER_MAPPED}}};
    MUST(allocNPU_genericBuffers(dev, &buffers) == 0);
    return buffers;
  }

  int Run(output_buffers& into) const {
    return runNPU_model(dev, model, NPU_INFER_BLOCKING, &input, &into, nullptr, nullptr);
  }

  int Request(output_buffers& into) {
    int id = 0;
    MUST(createNPU_request(dev, model, &id) == 0);
    MUST(setNPU_requestData(dev, id, &input, nullptr, &into, nullptr) == 0);
    return id;
  }

  int Queue(output_buffers& into) {
    const int id = Request(into);
    MUST(setNPU_requestMode(dev, id, NPU_INFER_NON_BLOCKING) == 0);
    MUST(submitNPU_request(dev, id) == 0);
    return id;
  }

  // A suspended device keeps runs in flight until Await, so that each race goes the same way.
  static void HoldQueue() { Control(TRINITY_EMUL_SUSPEND); }

  void Await(int id) const {
    Control(TRINITY_EMUL_RESUME);
    MUST(removeNPU_request(dev, id) == 0);
  }

  void RunAndFail() {
    const int id = Request(output);
    MUST(setNPU_requestConstraint(dev, id, {1}) == 0);
    HoldQueue();
    MUST(submitNPU_request(dev, id) < 0);
    Await(id);
  }

  npudev_h dev = nullptr;
  uint32_t model = 0;
  input_buffers input{};
  output_buffers output{};
};

char* BytesOf(const generic_buffers& buffers) { return static_cast<char*>(buffers.bufs[0].addr); }

char Read(const generic_buffers& buffers) { return *static_cast<volatile char*>(BytesOf(buffers)); }

// With system calls on both.
void CopyThroughPipe(const char* from, char* to, uint64_t size) {
  std::array<int, 2> ends{};
  MUST(pipe(ends.data()) == 0);
  MUST(std::cmp_equal(write(ends[1], from, size), size));
  MUST(std::cmp_equal(read(ends[0], to, size), size));
}

void SubmitWhileHeld() {
  App app;
  input_buffers copy = app.input;
  app.Request(app.output);
  if (!fixed) MUST(cleanNPU_genericBuffers(app.dev, &copy) == 0);
  MUST(app.Run(app.output) > 0);
}

void WriteOutEarly() {
  App app;
  std::array<char, 6> sent{};
  App::HoldQueue();
  const int id = app.Queue(app.output);
  if (fixed) app.Await(id);
  CopyThroughPipe(BytesOf(app.output), sent.data(), sent.size());
  if (!fixed) app.Await(id);
}

void ShareOrdinaryOutput() {
  App app;
  std::array<std::array<char, 6>, 2> scores{};
  output_buffers first{1, {{.addr = scores.data(), .size = 6}}};
  output_buffers second{1, {{.addr = &scores[fixed ? 1 : 0], .size = 6}}};
  App::HoldQueue();
  app.Queue(first);
  app.Await(app.Queue(second));
}

void WritePastLastPage() {
  App app;
  std::memset(BytesOf(app.input), 1, app.input.bufs[0].size + (fixed ? 0 : 4000));
  MUST(app.Run(app.output) > 0);
}

void CleanWhileQueued() {
  App app;
  App::HoldQueue();
  const int id = app.Queue(app.output);
  if (!fixed) MUST(cleanNPU_genericBuffers(app.dev, &app.input) == 0);
  app.Await(id);
  if (fixed) MUST(cleanNPU_genericBuffers(app.dev, &app.input) == 0);
}

void CleanBeforeSubmit() {
  App app;
  const int id = app.Request(app.output);
  if (!fixed) MUST(cleanNPU_genericBuffers(app.dev, &app.input) == 0);
  MUST(submitNPU_request(app.dev, id) == 0);
}

void RunOnCleaned() {
  App app;
  if (!fixed) MUST(cleanNPU_genericBuffers(app.dev, &app.input) == 0);
  MUST((app.Run(app.output) > 0) == fixed);
}

void CleanTwice() {
  App app;
  input_buffers copy = app.input;
  MUST(cleanNPU_genericBuffers(app.dev, &app.input) == 0);
  if (!fixed) MUST(cleanNPU_genericBuffers(app.dev, &copy) < 0);
}

void ChangeWhileQueued() {
  App app;
  App::HoldQueue();
  const int id = app.Queue(app.output);
  if (fixed) app.Await(id);
  std::memset(app.input.bufs[0].addr, 7, app.input.bufs[0].size);
  if (!fixed) app.Await(id);
}

void ShareOutput() {
  App app;
  output_buffers second = fixed ? app.Allocate(app.output.bufs[0].size) : app.output;
  App::HoldQueue();
  app.Queue(app.output);
  app.Await(app.Queue(second));
}

void DescribeTooMuch() {
  App app;
  const uint64_t size = app.output.bufs[0].size;
  output_buffers small = app.Allocate(fixed ? size : size - 1);
  small.bufs[0].size = size;
  MUST(app.Run(small) > 0);
}

// The handle is never put, so the library's own buffers are left as well.
void KeepModel() {
  App app;
  MUST(app.Run(app.output) > 0);
  MUST(cleanNPU_genericBuffers(app.dev, &app.input) == 0);
  MUST(cleanNPU_genericBuffers(app.dev, &app.output) == 0);
  if (fixed) MUST(unregisterNPUmodel(app.dev, app.model) == 0);
  app.dev = nullptr;
}

// The rest are correct.
void UseSystemCalls() {
  App app;
  const std::vector<char> black(app.input.bufs[0].size);
  std::array<char, 6> sent{};
  app.input = app.Allocate(black.size());
  CopyThroughPipe(black.data(), BytesOf(app.input), black.size());
  MUST(app.Run(app.output) > 0);
  CopyThroughPipe(BytesOf(app.output), sent.data(), sent.size());
  app.RunAndFail();
  CopyThroughPipe(black.data(), BytesOf(app.output), sent.size());
  MUST(Read(app.output) == 0);
}

void ReadInTime() {
  App app;
  App::HoldQueue();
  const int id = app.Request(app.output);
  const auto read = [](output_buffers* outputs, int /*req_id*/, void* /*data*/) { Read(*outputs); };
  MUST(setNPU_requestCallback(app.dev, id, read, nullptr) == 0);
  MUST(setNPU_requestMode(app.dev, id, NPU_INFER_NON_BLOCKING) == 0);
  MUST(submitNPU_request(app.dev, id) == 0);
  Read(app.input);
  mlock(BytesOf(app.output), 1);  // which brings the page in
  app.Await(id);
  Read(app.output);
}

void PollForProfile() {
  App app;
  const int id = app.Queue(app.output);
  npu_profile profile{};
  while (getNPU_profile(app.dev, id, &profile) != 0) usleep(100);
  Read(app.output);
  putNPU_profile(&profile);
}

void ClearFailedOutput() {
  App app;
  app.RunAndFail();
  std::memset(BytesOf(app.output), 0, app.output.bufs[0].size);
  MUST(Read(app.output) == 0);
}

void ReadBesideOutput() {
  App app;
  const output_buffers both = app.Allocate(8192);
  for (const int offset : {64, 4096}) {
    output_buffers part{1, {{.addr = BytesOf(both) + offset, .size = 6}}};
    App::HoldQueue();
    const int id = app.Queue(part);
    Read(both);
    app.Await(id);
  }
}

void HandleOwnFault() {
  static sigjmp_buf back;
  App app;
  std::signal(SIGSEGV, [](int) { siglongjmp(back, 1); });
  void* barred = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  App::HoldQueue();
  const int id = app.Queue(app.output);
  if (sigsetjmp(back, 1) == 0) MUST(*static_cast<volatile char*>(barred) != 0);
  app.Await(id);
  Read(app.output);
}

void PutProfileLast() {
  npu_profile profile{};
  {
    App app;
    MUST(getNPU_profile(app.dev, app.Run(app.output), &profile) == 0);
  }
  putNPU_profile(&profile);
}

void ReadProfile() {
  App app;
  npu_profile profile{};
  MUST(getNPU_profile(app.dev, app.Run(app.output), &profile) == 0);
  MUST(profile.num_layers > 0 && profile.dram_input_footprint > 0);
  putNPU_profile(&profile);
}

void UseSeveralHandles() {
  App app;
  App other(1);
  for (int i = 0; i < 3; ++i) MUST(App(i % 2).dev != nullptr);
  MUST(app.Run(app.output) != other.Run(other.output));
  MUST(app.Run(app.output) > 0 && other.Run(other.output) > 0);
}

// As ONE does for each of its buffers.
void CloseOwnDescriptor() {
  App app;
  uint32_t version = 0;
  const int fd = open("/dev/triv2-0", O_RDWR);
  MUST(ioctl(fd, TRINITY_IOCTL_GET_VERSION, &version) == 0 && close(fd) == 0);
  MUST(app.Run(app.output) > 0);
}

void Crowd() {
  const pid_t child = fork();
  {
    const App app;
    std::vector<std::jthread> threads(12);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&app] {
        output_buffers own = app.Allocate(app.output.bufs[0].size);
        for (int i = 0; i < 5; ++i) MUST(app.Run(own) > 0);
      });
    }
  }
  int status = 0;
  if (child != 0) MUST(waitpid(child, &status, 0) == child && status == 0);
}

// For fault rules under which the first run hangs, and STAT_APPS resets the device.
void MeetReset() {
  App app;
  std::jthread run([&app] { MUST(app.Run(app.output) == -ECANCELED); });
  npu_status status = NPU_UNKNOWN;
  for (uint32_t active = 0; active == 0;) MUST(getNPU_deviceStatus(app.dev, &status, &active) == 0);
  npu_stat_apps apps{};
  MUST(getNPU_statApps(app.dev, &apps) == 0);
  putNPU_statApps(&apps);
  run.join();
  MUST(app.Run(app.output) > 0);
}

void Repeat() {
  App app;
  for (int i = 0; i < 10; ++i) {
    const int id = runNPU_internalInput(app.dev, app.model, NPUINPUT_HW_RECURRING, nullptr);
    MUST(app.Run(app.output) > 0);
    MUST(stopNPU_internalInput(app.dev, id) == 0);
  }
}

}  // namespace

int main(int argc, char** argv) {
  MUST(argc > 2);
  model_path = argv[1];
  fixed = argc > 3;
  const std::map<std::string, void (*)()> scenarios{{"clean-while-queued", CleanWhileQueued},
                                                    {"clean-before-submit", CleanBeforeSubmit},
                                                    {"run-on-cleaned", RunOnCleaned},
                                                    {"clean-twice", CleanTwice},
                                                    {"change-while-queued", ChangeWhileQueued},
                                                    {"share-output", ShareOutput},
                                                    {"describe-too-much", DescribeTooMuch},
                                                    {"keep-model", KeepModel},
                                                    {"read-profile", ReadProfile},
                                                    {"use-several-handles", UseSeveralHandles},
                                                    {"close-own-descriptor", CloseOwnDescriptor},
                                                    {"crowd", Crowd},
                                                    {"poll-for-profile", PollForProfile},
                                                    {"submit-while-held", SubmitWhileHeld},
                                                    {"write-out-early", WriteOutEarly},
                                                    {"share-ordinary-output", ShareOrdinaryOutput},
                                                    {"write-past-last-page", WritePastLastPage},
                                                    {"use-system-calls", UseSystemCalls},
                                                    {"read-in-time", ReadInTime},
                                                    {"clear-failed-output", ClearFailedOutput},
                                                    {"read-beside-output", ReadBesideOutput},
                                                    {"handle-own-fault", HandleOwnFault},
                                                    {"put-profile-last", PutProfileLast},
                                                    {"meet-reset", MeetReset},
                                                    {"repeat", Repeat}};
  scenarios.at(argv[2])();
}
