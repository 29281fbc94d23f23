// Tells when the application touches some memory, without making that memory fail.
//
// mprotect would not do: system calls on the memory would give EFAULT, and its signal belongs to
// the application, a sanitizer or a debugger. Instead the pages are taken out of the page table,
// which keeps their contents, and the next touch is an ordinary page fault. Where userfaultfd is
// allowed, a thread of ours hears of that fault while the toucher waits in it. Elsewhere we see
// afterwards that the page has come back, but not who brought it.
#pragma once

#include <sys/types.h>

#include <functional>

#include "base/bytes.h"
#include "base/cleanup.h"

namespace trinity::host {

struct Touch {
  // These are known only if it is heard of at once. The thread waits until `on_touch` returns.
  pid_t tid = 0;
  uintptr_t instruction = 0;
  bool is_write = false;
};

struct Tripwire {
  MutableByteView bytes;      // in a shared mapping, unless `is_vacant`
  bool shares_pages = false;  // the application may use other bytes of their first or last page
  bool is_vacant = false;     // whole anonymous pages, where without checks nothing would be mapped
  // Called at most once, on any thread. It must not set or lift a tripwire.
  std::function<void(const Touch&)> on_touch;
};

// It lasts as long as the result, which is empty if the memory cannot be watched.
Cleanup SetTripwire(Tripwire tripwire);

}  // namespace trinity::host
