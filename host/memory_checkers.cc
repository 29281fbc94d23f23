#include "host/memory_checkers.h"

// The header comes only with valgrind itself, which is too large to demand of every build.
#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_MAKE_MEM_NOACCESS(...)
#define VALGRIND_MALLOCLIKE_BLOCK(...)
#define VALGRIND_FREELIKE_BLOCK(...)
#endif

// These are null unless the application has AddressSanitizer's runtime.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __asan_poison_memory_region(const volatile void*,
                                                                           size_t);
[[gnu::weak, gnu::visibility("default")]] void __asan_unpoison_memory_region(const volatile void*,
                                                                             size_t);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace trinity::host {

bool IsUnderValgrind() { return RUNNING_ON_VALGRIND != 0; }

void AnnounceAllocation(MutableByteView pages, size_t size) {
  const MutableByteView rest = pages.subspan(size);
  if (__asan_poison_memory_region != nullptr) __asan_poison_memory_region(rest.data(), rest.size());
  VALGRIND_MAKE_MEM_NOACCESS(rest.data(), rest.size());
  VALGRIND_MALLOCLIKE_BLOCK(pages.data(), size, 0, /*is_zeroed=*/1);
}

void AnnounceRelease(MutableByteView pages) {
  if (__asan_unpoison_memory_region != nullptr) {
    __asan_unpoison_memory_region(pages.data(), pages.size());
  }
  VALGRIND_FREELIKE_BLOCK(pages.data(), 0);
}

}  // namespace trinity::host
