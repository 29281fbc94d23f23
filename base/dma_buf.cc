#include "base/dma_buf.h"

#include <linux/dma-buf.h>
#include <sys/ioctl.h>

#include "base/file.h"

namespace trinity {
namespace {

bool SyncDmaBuf(int fd, uint64_t flags) {
  dma_buf_sync sync{flags};
  while (ioctl(fd, DMA_BUF_IOCTL_SYNC, &sync) != 0) {
    if (errno != EINTR && errno != EAGAIN) return false;
  }
  return true;
}

}  // namespace

bool IsDmaBuf(int fd, const std::string& process) {
  constexpr uint64_t kMaxInfoBytes = 4096;
  const Result<Bytes> info =
      ReadFile(fmt::format("/proc/{}/fdinfo/{}", process, fd), kMaxInfoBytes);
  return info && AsText(*info).find("\nexp_name:\t") != std::string_view::npos;
}

Result<Cleanup> BeginCpuAccess(int dma_buf, bool writes) {
  const uint64_t direction = writes ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ;
  if (!SyncDmaBuf(dma_buf, DMA_BUF_SYNC_START | direction)) {
    return FailErrno("cannot begin access to a dma-buf");
  }
  return Cleanup([=] { SyncDmaBuf(dma_buf, DMA_BUF_SYNC_END | direction); });
}

}  // namespace trinity
