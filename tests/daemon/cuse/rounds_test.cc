// trinity-cuse's rounds and its link to the devices, with no kernel and no privilege.
#include <sys/mman.h>
#include <sys/prctl.h>

#include <future>
#include <numeric>

#include "base/file.h"
#include "base/mapping.h"
#include "daemon/service/linked_node.h"
#include "daemon/startup.h"
#include "tests/daemon/cuse/fake_kernel.h"

namespace trinity::test {
namespace {

using cuse::Note;

// The service's two halves, with a real device on the null back end.
class LinkedService {
 public:
  LinkedService() {
    auto [ours, theirs] = Must(Channel::CreatePair());
    node_.emplace(*runtime_.loop, runtime_.emulator->device(0), std::move(theirs),
                  [this] { runtime_.loop->Stop(); });
    loop_ = std::jthread([this] { runtime_.loop->Run(); });
    kernel.emplace(std::move(ours));
    file = kernel->Open();
  }

  template <class T>
  int Send(const TypedIoctl<T>& ioctl, T& argument) {
    return kernel->Ioctl(file, ioctl.command, &argument);
  }

  template <class T>
  T Get(const TypedIoctl<T>& ioctl, T argument = {}) {
    REQUIRE(Send(ioctl, argument) == 0);
    return argument;
  }

  // The real HWMEM_ALLOC needs a caller that can be traced.
  UniqueFd Import(size_t size, ByteView contents = {}) {
    UniqueFd memfd = Must(CreateMemfd("buffer"));
    REQUIRE(ftruncate(memfd.get(), static_cast<off_t>(size)) == 0);
    Must(WriteAt(memfd.get(), 0, contents));
    Get(ioctls::kEmulImport, memfd.get());
    return memfd;
  }

  // Once the kernel has aborted the connection.
  trinity_emul_status StatusAtTheEnd() {
    loop_.join();
    return runtime_.emulator->device(0).GetStatus();
  }

 private:
  const Runtime runtime_ = Must(
      StartUp("rounds", Must(LoadSettings({"", {"device.backend=null", "debug.log_level=off"}})),
              TRINITY_EMUL_CUSE));
  std::optional<cuse::LinkedNode> node_;
  std::jthread loop_;

 public:
  std::optional<FakeKernel> kernel;
  uint64_t file = 0;
};

TEST_CASE("a query takes two rounds, and a command that the driver lacks one") {
  LinkedService service;
  CHECK(service.Get(ioctls::kGetVersion) == 0x03020000);
  CHECK(service.kernel->rounds == 2);
  CHECK(service.kernel->Ioctl(service.file, _IO(TRINITY_MAGIC, 150), nullptr) == ENOTTY);
  CHECK(service.kernel->rounds == 1);
}

TEST_CASE("a bad pointer that the driver answers with EACCES never goes back to the kernel") {
  LinkedService service;
  CHECK(service.kernel->Ioctl(service.file, TRINITY_IOCTL_STAT_APPS, nullptr) == EACCES);
}

TEST_CASE("a pointer has the caller's size, and a command of the other size is unknown") {
  constexpr uint32_t kNarrowCopy = 0xC014885B;
  LinkedService service;
  const UniqueFd buffer = service.Import(4096, TextBytes("0123456789"));
  void* const wanted = std::bit_cast<void*>(uintptr_t{0x5000'0000});
  char* const low = static_cast<char*>(
      mmap(wanted, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(low == wanted);
  const Cleanup unmap([low] { munmap(low, 4096); });
  std::array<uint32_t, 6> copy{static_cast<uint32_t>(buffer.get()), 0, 0x5000'0000, 8, 0, ~0U};
  const auto send = [&](uint32_t command, uint32_t flags) {
    return service.kernel->Ioctl(service.file, command, &copy, flags);
  };
  CHECK(send(kNarrowCopy, 0) == ENOTTY);
  CHECK(send(TRINITY_IOCTL_FPGA_MEMCPY, FUSE_IOCTL_COMPAT) == ENOTTY);
  CHECK(send(kNarrowCopy, FUSE_IOCTL_COMPAT) == 0);
  CHECK(low == std::string("01234567"));
}

TEST_CASE("a payload arrives whole on both sides of the kernel's limit") {
  LinkedService service;
  std::vector<uint32_t> words(100'000);
  std::iota(words.begin(), words.end(), 0);
  const UniqueFd buffer = service.Import(1 << 20, std::as_bytes(std::span(words)));
  std::vector<uint32_t> copy(GENERATE(1, 32768, 32769, 98'000));
  service.Get(ioctls::kFpgaMemcpy, {buffer.get(), 4096, copy.data(), copy.size() * 4});
  CHECK(std::equal(copy.begin(), copy.end(), words.begin() + 1024));
}

TEST_CASE("a run gets all 256 descriptors of its table, and leaves a profile") {
  LinkedService service;
  std::vector<UniqueFd> segments;
  std::vector<int32_t> numbers;
  while (numbers.size() < TRIV2_MAX_SEGMENTS) {
    numbers.push_back(segments.emplace_back(service.Import(4096)).get());
  }
  const UniqueFd table = service.Import(4096, std::as_bytes(std::span(numbers)));
  const auto model =
      service.Get(ioctls::kRegisterModel, {.dbuf_fd = numbers[0], .program_size = 1});
  trinity_ioctl_input input{.dbuf_fd = table.get(),
                            .model_id = model.id,
                            .req_id = 5,
                            .timeout_ms = 60'000,
                            .num_segments = 256};
  CHECK(service.Send(ioctls::kRunInput, input) == 0);
  triv2_op_profile record{};
  service.Get(ioctls::kGetProfileBuff, {5, 0, sizeof record, &record});
  CHECK(record.op_name == std::string("NOP"));
  CHECK(service.Send(ioctls::kRunInput, input) == EBADF);
}

TEST_CASE("a release, or an aborted connection, lets go of the file's models") {
  LinkedService service;
  const UniqueFd program = service.Import(4096);
  const uint64_t other = service.kernel->Open();
  trinity_ioctl_model model{.dbuf_fd = program.get(), .program_size = 1};
  REQUIRE(service.kernel->Ioctl(other, TRINITY_IOCTL_REGISTER_MODEL, &model) == 0);
  service.Get(ioctls::kRegisterModel, model);
  CHECK(service.kernel->Release(other) == 0);
  CHECK(service.Get(ioctls::kEmulStatus).num_models == 1);
  service.kernel->Abort();
  CHECK(service.StatusAtTheEnd().num_models == 0);
}

TEST_CASE("each query carries its caller's identity as it is then") {
  auto [ours, theirs] = Must(Channel::CreatePair());
  std::vector<std::string> names;
  std::jthread device([&, link = std::move(theirs)] {
    Bytes room(cuse::kMaxMessageBytes);
    for (MutableByteView message = room; link.ReceiveAny(message); message = room) {
      const auto note = Load<Note>(message);
      if (note.kind != Note::Kind::kIoctl) continue;
      names.emplace_back(note.who.name);
      link.Send(cuse::MessageOf({.kind = Note::Kind::kRefuse, .value = EIO, .call = note.call}));
    }
  });
  FakeKernel kernel(std::move(ours));
  const uint64_t file = kernel.Open();
  const std::vector<std::string> taken{"renamed", "rounds_test"};
  for (const std::string& name : taken) {
    prctl(PR_SET_NAME, name.c_str());
    uint32_t version = 0;
    CHECK(kernel.Ioctl(file, TRINITY_IOCTL_GET_VERSION, &version) == EIO);
  }
  kernel.Abort();
  device.join();
  CHECK(names == taken);
}

// Answers one FPGA_MEMCPY of 8 bytes, as a devices' process that has been taken over might.
int CopyFromLiar(Note answer, ByteView argument, std::array<char, 16>& target) {
  auto [ours, theirs] = Must(Channel::CreatePair());
  const UniqueFd payload = Must(CreateMemfd("payload"));
  Must(WriteAll(payload.get(), TextBytes("0123456789abcdef")));
  const std::jthread liar([&, device = std::move(theirs)] {
    Bytes room(cuse::kMaxMessageBytes);
    for (MutableByteView message = room; device.ReceiveAny(message); message = room) {
      if (Load<Note>(message).kind != Note::Kind::kIoctl) continue;
      answer.call = Load<Note>(message).call;
      device.Send(cuse::MessageOf(answer, argument), std::array{payload.get()});
    }
  });
  FakeKernel kernel(std::move(ours));
  trinity_ioctl_fpga_memcpy copy{-1, 0, target.data(), 8};
  return kernel.Ioctl(kernel.Open(), TRINITY_IOCTL_FPGA_MEMCPY, &copy);
}

TEST_CASE("nothing that the device says reaches past what the call names") {
  std::array<char, 16> target{};
  using enum Note::Kind;
  CHECK(CopyFromLiar({.kind = kSucceed, .payload_size = 9}, {}, target) == EIO);
  CHECK(CopyFromLiar({.kind = kSucceed}, TextBytes("an argument"), target) == EIO);
  CHECK(CopyFromLiar({.kind = kGiveBuffer}, {}, target) == EIO);
  CHECK(CopyFromLiar({.kind = kRefuse, .value = 0}, {}, target) == EIO);
  CHECK(CopyFromLiar({.kind = kRefuse, .value = 524}, {}, target) == EIO);
  CHECK(target == std::array<char, 16>{});
  CHECK(CopyFromLiar({.kind = kSucceed, .address = 8, .payload_size = 8}, {}, target) == 0);
  CHECK(target.data() == std::string("01234567"));
}

}  // namespace
}  // namespace trinity::test
