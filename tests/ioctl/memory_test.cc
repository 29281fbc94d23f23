#include <fcntl.h>
#include <linux/dma-buf.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <numeric>

#include "base/file.h"
#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

constexpr uint64_t kMiB = 1 << 20;

int TryAllocate(const RawDevice& device, uint64_t size) {
  trinity_ioctl_hwmem request{.size = size};
  return UniqueFd(device.Ioctl(TRINITY_IOCTL_HWMEM_ALLOC, &request)) ? 0 : errno;
}

int Deallocate(const RawDevice& device, int fd) {
  return device.Send(TRINITY_IOCTL_HWMEM_DEALLOC, trinity_ioctl_hwmem{.dbuf_fd = fd});
}

UniqueFd SizedMemfd(off_t size) {
  UniqueFd fd = Must(CreateMemfd("own"));
  REQUIRE(ftruncate(fd.get(), size) == 0);
  return fd;
}

TEST_CASE("a buffer is a close-on-exec descriptor for whole, zeroed pages that cannot be resized") {
  ON_EMULATOR();
  const RawDevice device;
  const RawBuffer buffer = device.Allocate(5000);
  CHECK(lseek(buffer.fd.get(), 0, SEEK_END) == 8192);
  CHECK(fcntl(buffer.fd.get(), F_GETFD) == FD_CLOEXEC);
  CHECK(std::ranges::count(buffer.mapping.bytes(), std::byte{0}) == 5000);
  CHECK(ftruncate(buffer.fd.get(), 0) == -1);
  CHECK(device.Status().memory_used == 8192);
}

TEST_CASE("DEALLOC counts once, and leaves the descriptor and its mapping alone") {
  ON_EMULATOR();
  const RawDevice device;
  const RawBuffer buffer = device.Allocate(5000, TextBytes("x"));
  CHECK(Deallocate(device, buffer.fd.get()) == 0);
  CHECK(Deallocate(device, buffer.fd.get()) == 0);
  CHECK(buffer.As<char>() == 'x');
  CHECK(OwnStats(device).total_alloc_mem == 5000);
  CHECK(OwnStats(device).total_freed_mem == 8192);
}

TEST_CASE("a descriptor that is closed gives EBADF, and one that is no buffer EINVAL") {
  ON_EMULATOR();
  const RawDevice device;
  const RawBuffer buffer = device.Allocate(4096);
  const UniqueFd read_only(open(DescriptorPath(buffer.fd.get()).c_str(), O_RDONLY));
  const UniqueFd file(open((emulator.dir() + "/file").c_str(), O_RDWR | O_CREAT, 0600));
  const UniqueFd memfd = SizedMemfd(4096);
  std::array<int, 2> pipe_ends{};
  REQUIRE(pipe(pipe_ends.data()) == 0);
  CHECK(Deallocate(device, -1) == EBADF);
  CHECK(Deallocate(device, 999) == EBADF);
  for (const int fd : {read_only.get(), file.get(), memfd.get(), pipe_ends[0], device.fd()}) {
    CHECK(Deallocate(device, fd) == EINVAL);
  }
  CHECK_THAT(emulator.Log(), Mentions("make a dma-buf of this memfd with /dev/udmabuf"));
  const UniqueFd copy(dup(buffer.fd.get()));
  CHECK(Deallocate(device, copy.get()) == 0);
}

TEST_CASE("each device's memory limit gives ENOMEM until a buffer's last reference has gone") {
  ON_EMULATOR("main.resv_mem_size=4M", "device.count=2");
  const RawDevice device;
  for (const uint64_t size : {uint64_t{0}, 4 * kMiB + 1, UINT64_MAX}) {
    CHECK(TryAllocate(device, size) == ENOMEM);
  }
  RawBuffer buffer = device.Allocate(3 * kMiB);
  CHECK(TryAllocate(device, 2 * kMiB) == ENOMEM);
  CHECK_THAT(emulator.Log(), Mentions("raise main.resv_mem_size"));
  CHECK(TryAllocate(RawDevice(1), 4 * kMiB) == 0);
  buffer.fd = {};
  CHECK(TryAllocate(device, 2 * kMiB) == ENOMEM);
  buffer.mapping = {};
  for (int i = 0; i < 50; ++i) CHECK(TryAllocate(device, 4 * kMiB) == 0);
}

TEST_CASE("a buffer that a worker has mapped comes back as soon as it is needed") {
  ON_EMULATOR("main.resv_mem_size=4M", "device.backend=null");
  const RawDevice device;
  RawJob job(device, TextBytes("any"), {4096});
  for (int i = 0; i < 20; ++i) {
    job.segments[0] = {};
    job.segments[0] = device.Allocate(3 * kMiB);
    CHECK(job.Run() == 0);
  }
}

TEST_CASE("a caller with no free descriptor gets EMFILE, and no memory is lost", "[node]") {
  ON_EMULATOR();
  const RawDevice device;
  CHECK(Fork([&] {
          const rlimit none{0, 0};
          return setrlimit(RLIMIT_NOFILE, &none) == 0 ? TryAllocate(device, 4096) : -1;
        }).Wait() == EMFILE);
  CHECK(Eventually([&] { return device.Status().memory_used == 0; }));
}

TEST_CASE("an imported memfd is sealed and counted like any buffer") {
  ON_EMULATOR("main.resv_mem_size=1M");
  const RawDevice device;
  const UniqueFd memfd = SizedMemfd(8192);
  CHECK(device.Send(TRINITY_IOCTL_EMUL_IMPORT, memfd.get()) == 0);
  CHECK(device.Send(TRINITY_IOCTL_EMUL_IMPORT, memfd.get()) == 0);
  CHECK(device.Status().memory_used == 8192);
  CHECK(ftruncate(memfd.get(), 0) == -1);
  CHECK(Deallocate(device, memfd.get()) == 0);
  CHECK(device.Send(TRINITY_IOCTL_EMUL_IMPORT, SizedMemfd(100).get()) == EINVAL);
  CHECK(device.Send(TRINITY_IOCTL_EMUL_IMPORT, SizedMemfd(kMiB).get()) == ENOMEM);
  CHECK(device.Send(TRINITY_IOCTL_EMUL_IMPORT, 999) == EBADF);
}

TEST_CASE("a traced caller can allocate under the launcher, and is pointed there by the daemon",
          "[node][ptrace]") {
  ON_EMULATOR();
  const RawDevice device;
  Fork traced(
      [&] { return ptrace(PTRACE_TRACEME, 0, 0, 0) == 0 ? TryAllocate(device, 4096) : -1; });
  CHECK(traced.Wait() == (UsesCuse() ? EPERM : 0));
  if (UsesCuse()) {
    CHECK(Eventually([&] { return emulator.Log().find("triv2 run") != std::string::npos; }));
  }
}

TEST_CASE("the launcher serves DMA_BUF_IOCTL_SYNC on buffers, and on no other file", "[node]") {
  ON_EMULATOR();
  const RawDevice device;
  const RawBuffer buffer = device.Allocate(4096);
  const auto sync = [](int fd, uint64_t flags) {
    dma_buf_sync request{flags};
    return ioctl(fd, DMA_BUF_IOCTL_SYNC, &request) == 0 ? 0 : errno;
  };
  const UniqueFd memfd = SizedMemfd(4096);
  CHECK(sync(memfd.get(), DMA_BUF_SYNC_RW) == ENOTTY);
  CHECK(sync(device.fd(), DMA_BUF_SYNC_RW) == ENOTTY);
  CHECK(sync(999, DMA_BUF_SYNC_RW) == EBADF);
  const int fd = buffer.fd.get();
  CHECK(sync(fd, DMA_BUF_SYNC_START | DMA_BUF_SYNC_WRITE) == (UsesCuse() ? ENOTTY : 0));
  if (UsesCuse()) return;
  CHECK(sync(fd, DMA_BUF_SYNC_END | DMA_BUF_SYNC_RW) == 0);
  CHECK(sync(fd, DMA_BUF_SYNC_END) == EINVAL);
  CHECK(sync(fd, DMA_BUF_SYNC_READ | uint64_t{1} << 40) == EINVAL);
  CHECK_THAT(emulator.Log(), Mentions("must be DMA_BUF_SYNC_START or _END"));
  CHECK((ioctl(fd, DMA_BUF_IOCTL_SYNC, BadPointer()) == -1 && errno == EFAULT));
}

TEST_CASE("FPGA_MEMCPY copies whole words out of a buffer, however many", "[not-v2]") {
  ON_EMULATOR();
  const RawDevice device;
  std::vector<uint32_t> words(kMiB / 4);
  std::iota(words.begin(), words.end(), 0);
  const RawBuffer buffer = device.Allocate(kMiB, std::as_bytes(std::span(words)));
  std::vector<uint32_t> copy(words.size(), 7);
  const auto copy_out = [&](int fd, uint32_t offset, void* to, uint64_t size) {
    return device.Send(TRINITY_IOCTL_FPGA_MEMCPY, trinity_ioctl_fpga_memcpy{fd, offset, to, size});
  };
  const int fd = buffer.fd.get();
  CHECK(copy_out(fd, 4096, copy.data(), 5) == 0);
  CHECK(std::vector(copy.begin(), copy.begin() + 3) == std::vector<uint32_t>{1024, 1025, 7});
  CHECK(copy_out(fd, 0, copy.data(), kMiB) == 0);
  CHECK((copy == words));

  CHECK(copy_out(999, 100, copy.data(), 4) == EINVAL);
  CHECK(copy_out(999, 0, copy.data(), 4) == EBADF);
  CHECK(copy_out(fd, 4096, copy.data(), kMiB) == EINVAL);
  CHECK(copy_out(fd, 4096, copy.data(), UINT64_MAX - 1) == EINVAL);
  CHECK(copy_out(fd, 0, BadPointer(), 4) == EFAULT);
  CHECK(copy_out(fd, 0, BadPointer(), kMiB) == EFAULT);
}

}  // namespace
}  // namespace trinity::test
