#include "tests/support/raw_client.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/wait.h>

#include <csignal>

#include "tests/support/catch.h"
#include "tests/support/in_process.h"
#include "tests/support/transports.h"

namespace trinity::test {

RawDevice::RawDevice(uint32_t index)
    : fd_(open(UsesInProcess() ? "/dev/null" : NodePath(index).c_str(), O_RDWR | O_CLOEXEC)) {
  RequireSuccess(fd_ ? 0 : errno);
  if (UsesInProcess()) in_process_ = Must(DeviceNode::Open(*in_process_devices, index));
}

int RawDevice::Ioctl(unsigned long command, void* argument) const {
  if (!in_process_) return ioctl(fd(), command, argument);
  const Result<int> result = in_process_->SendUntyped(FindIoctl(command), argument);
  if (!result) errno = result.error().code;
  return result.value_or(-1);
}

void RawDevice::RequireSuccess(int error) {
  if (error != 0) FAIL("the call failed with " << ErrnoName(error));
}

RawBuffer RawDevice::Allocate(uint64_t size, ByteView contents) const {
  trinity_ioctl_hwmem request{.type = TRINITY_HWMEM_DMA_IOMMU, .size = size};
  RawBuffer buffer{UniqueFd(Ioctl(TRINITY_IOCTL_HWMEM_ALLOC, &request))};
  RequireSuccess(buffer.fd ? 0 : errno);
  buffer.mapping = Must(Mapping::Create(buffer.fd.get(), size));
  std::ranges::copy(contents, buffer.mapping.bytes().begin());
  return buffer;
}

RawJob::RawJob(const RawDevice& device, ByteView code, const std::vector<uint64_t>& segment_sizes,
               ByteView header)
    : program(device.Allocate(std::max<size_t>(code.size(), 1), code)),
      table(device.Allocate(4096)),
      device_(device) {
  segments.reserve(segment_sizes.size());
  for (const uint64_t size : segment_sizes) {
    segments.push_back(device.Allocate(std::max<uint64_t>(size, 1)));
  }
  const RawBuffer metadata = header.empty() ? RawBuffer() : device.Allocate(header.size(), header);
  const auto model = device.Get(TRINITY_IOCTL_REGISTER_MODEL,
                                trinity_ioctl_model{.dbuf_fd = program.fd.get(),
                                                    .program_size = code.size(),
                                                    .metadata_dbuf_fd = metadata.fd.get()});
  input = {.dbuf_fd = table.fd.get(),
           .model_id = model.id,
           .req_id = device.Get<int32_t>(TRINITY_IOCTL_GET_NEXT_REQUEST),
           .timeout_ms = 300000,
           .priority = TRINITY_REQ_PRIORITY_MID,
           .num_segments = static_cast<uint32_t>(segments.size())};
}

void RawJob::FillTable() const {
  for (size_t i = 0; i < segments.size(); ++i) TableEntry(i) = segments[i].fd.get();
}

Fork::Fork(const std::function<int()>& body) : pid_(fork()) {
  if (pid_ != 0) {
    REQUIRE(pid_ > 0);
    return;
  }
  // A failed assertion must not carry on with the other tests in the child.
  try {
    _exit(body());
  } catch (...) {
    _exit(255);
  }
}

Fork::~Fork() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

int Fork::Wait() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int As(uid_t uid, const std::function<int()>& body) {
  return Fork([&] {
           const bool became = setgroups(0, nullptr) == 0 && setgid(uid) == 0 && setuid(uid) == 0;
           return became ? body() : -1;
         })
      .Wait();
}

}  // namespace trinity::test
