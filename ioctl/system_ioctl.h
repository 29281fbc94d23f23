#pragma once

namespace trinity {

// As ioctl(), but repeated after EINTR. It also reaches the launcher from a static program under
// qemu-user; ioctl/carrier.h says how.
int SystemIoctl(int fd, unsigned long command, void* argument);

}  // namespace trinity
