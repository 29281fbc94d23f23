#include "host/dma_bufs.h"

#include <fcntl.h>

#include "base/dma_buf.h"

namespace trinity::host {

bool IsReadOnlyDmaBuf(int fd) {
  return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY && IsDmaBuf(fd);
}

Result<Cleanup> BeginAccess(const Region& region, bool writes) {
  if (!region.device) return Cleanup();
  const int fd = region.device->fd();
  const bool is_memfd = fcntl(fd, F_GET_SEALS) >= 0;
  if (is_memfd || !IsDmaBuf(fd)) return Cleanup();
  return BeginCpuAccess(fd, writes);
}

}  // namespace trinity::host
