#include "host/tripwires.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "base/file.h"
#include "base/text.h"
#include "host/memory_checkers.h"
#include "host/per_process.h"
#include "host/run.h"

namespace trinity::host {
namespace {

constexpr uint64_t kExactAddressFeature = 1 << 11;  // Linux 5.18

struct Pages {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  bool Has(uint64_t address) const { return begin <= address && address < end; }
  size_t size() const { return end - begin; }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address of ours.
  void* data() const { return reinterpret_cast<void*>(begin); }
};

// Locking memory brings its pages in, and is no touch.
bool IsLockedInMemory(const Pages& pages) {
  return !IsUnderValgrind() && msync(pages.data(), pages.size(), MS_INVALIDATE) != 0;
}

// The last word of this file is the instruction at which a waiting thread entered the kernel.
uintptr_t InstructionOf(pid_t tid) {
  const Bytes file =
      ReadFile(fmt::format("/proc/self/task/{}/syscall", tid), 512).value_or(Bytes());
  const std::string_view text = Trim(AsText(file));
  return ParseUnsigned(text.substr(text.rfind(' ') + 1)).value_or(0);
}

UniqueFd OpenFaults(int flags, uint64_t features) {
  UniqueFd faults(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | flags)));
  uffdio_api api{.api = UFFD_API, .features = features | UFFD_FEATURE_THREAD_ID};
  return faults && ioctl(faults.get(), UFFDIO_API, &api) == 0 ? std::move(faults) : UniqueFd();
}

class Tripwires {
 public:
  // Returns 0 if it cannot.
  uint64_t Set(Tripwire tripwire) {
    std::call_once(started_, [this] { Start(); });
    const bool is_heard = faults_ && (hears_kernel_ || tripwire.is_vacant);
    const auto start = reinterpret_cast<uintptr_t>(tripwire.bytes.data());
    const Pages bytes{start, start + tripwire.bytes.size()};
    const uintptr_t inward = tripwire.shares_pages && !(is_heard && is_exact_) ? page_ - 1 : 0;
    const Pages pages{(bytes.begin + inward) / page_ * page_,
                      (bytes.end + page_ - 1 - inward) / page_ * page_};
    if (pages.begin >= pages.end) return 0;
    const Pages judged = tripwire.shares_pages ? bytes : pages;
    Wire wire{std::move(tripwire), pages, judged, is_heard};
    const std::scoped_lock lock(mutex_);
    if (!Arm(wire)) {
      Disarm(wire);
      return 0;
    }
    return wires_.emplace(++last_id_, std::move(wire)).first->first;
  }

  void Lift(uint64_t id) {
    const std::scoped_lock lock(mutex_);
    const auto wire = wires_.extract(id);
    if (!wire) return;
    LookBack(wire.mapped());
    Disarm(wire.mapped());
  }

  void LookBackAtAll() {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, wire] : std::exchange(wires_, {})) {
      LookBack(wire);
      Disarm(wire);
    }
  }

 private:
  struct Wire {
    Tripwire tripwire;
    Pages pages;
    Pages judged;  // a fault elsewhere in `pages` is no touch
    bool is_heard;
  };

  // An ordinary user may get only the kind of userfaultfd under which system calls give EFAULT.
  // That suits vacant memory alone. valgrind has no kind, and would say so.
  void Start() {
    page_map_ = UniqueFd(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
    if (IsUnderValgrind()) return;
    faults_ = OpenFaults(0, UFFD_FEATURE_MINOR_SHMEM | kExactAddressFeature);
    is_exact_ = static_cast<bool>(faults_);
    if (!faults_) faults_ = OpenFaults(0, UFFD_FEATURE_MINOR_SHMEM);
    hears_kernel_ = static_cast<bool>(faults_);
    if (!faults_) faults_ = OpenFaults(UFFD_USER_MODE_ONLY, 0);
    if (faults_) std::thread([this] { Listen(); }).detach();
  }

  bool Arm(const Wire& wire) const {
    const Pages& pages = wire.pages;
    if (wire.is_heard) {
      const uint64_t minor = wire.tripwire.is_vacant ? 0 : UFFDIO_REGISTER_MODE_MINOR;
      uffdio_register request{{pages.begin, pages.size()}, UFFDIO_REGISTER_MODE_MISSING | minor};
      return ioctl(faults_.get(), UFFDIO_REGISTER, &request) == 0 &&
             madvise(pages.data(), pages.size(), MADV_DONTNEED) == 0;
    }
    // A fault also maps the pages around it, as far as they have the same advice.
    return madvise(pages.data(), pages.size(), MADV_RANDOM) == 0 && IsOurPageMap() &&
           madvise(pages.data(), pages.size(), MADV_DONTNEED) == 0 && !IsAnyPresent(pages);
  }

  void Disarm(const Wire& wire) const {
    uffdio_range range{wire.pages.begin, wire.pages.size()};
    if (wire.is_heard) {
      ioctl(faults_.get(), UFFDIO_UNREGISTER, &range);
      ioctl(faults_.get(), UFFDIO_WAKE, &range);
    } else {
      madvise(wire.pages.data(), wire.pages.size(), MADV_NORMAL);
    }
  }

  // Under qemu-user the map may count addresses from elsewhere. Ours follows a page that we move.
  bool IsOurPageMap() const {
    static const bool is_ours = [this] {
      void* page = mmap(nullptr, page_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (page == MAP_FAILED) return false;
      const auto start = reinterpret_cast<uintptr_t>(page);
      const bool was_absent = !IsAnyPresent({start, start + page_});
      *static_cast<volatile char*>(page) = 1;
      const bool is_present = IsAnyPresent({start, start + page_});
      munmap(page, page_);
      return was_absent && is_present;
    }();
    return is_ours;
  }

  bool IsAnyPresent(const Pages& pages) const {
    std::vector<uint64_t> entries(pages.size() / page_);
    const uint64_t offset = uint64_t{pages.begin / page_} * sizeof(uint64_t);
    return ReadAt(page_map_.get(), offset, std::as_writable_bytes(std::span(entries))) &&
           std::ranges::any_of(entries, [](uint64_t entry) { return entry >> 63 != 0; });
  }

  void LookBack(const Wire& wire) const {
    if (!wire.is_heard && IsAnyPresent(wire.pages) && !IsLockedInMemory(wire.pages)) {
      wire.tripwire.on_touch({});
    }
  }

  void Listen() {
    BlockProcessSignals();
    pollfd readable{faults_.get(), POLLIN};
    while (TEMP_FAILURE_RETRY(poll(&readable, 1, -1)) == 1 && readable.revents == POLLIN) {
      // Lifting a wire withdraws its faults, so one that is read under the lock is not stale.
      const std::scoped_lock lock(mutex_);
      uffd_msg message{};
      if (read(faults_.get(), &message, sizeof message) == sizeof message) OnFault(message);
    }
  }

  void OnFault(const uffd_msg& message) {
    const uint64_t address = message.arg.pagefault.address;
    const auto tid = static_cast<pid_t>(message.arg.pagefault.feat.ptid);
    const bool is_write = (message.arg.pagefault.flags & UFFD_PAGEFAULT_FLAG_WRITE) != 0;
    for (const auto& [id, wire] : wires_) {
      if (wire.judged.Has(address) && !IsLockedInMemory(wire.pages)) {
        wire.tripwire.on_touch({tid, InstructionOf(tid), is_write});
        break;
      }
    }
    std::erase_if(wires_, [&](const auto& each) {
      if (each.second.pages.Has(address)) Disarm(each.second);
      return each.second.pages.Has(address);
    });
  }

  const uintptr_t page_ = getpagesize();
  std::once_flag started_;
  UniqueFd page_map_;
  UniqueFd faults_;
  bool hears_kernel_ = false;  // a system call's faults wait for us too
  bool is_exact_ = false;      // a fault tells its byte, and not only its page
  std::mutex mutex_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Wire> wires_;
};

std::atomic<bool> has_set_tripwires = false;

[[gnu::destructor]] void LookBackAtExit() {
  if (has_set_tripwires) OfThisProcess<Tripwires>().LookBackAtAll();
}

}  // namespace

Cleanup SetTripwire(Tripwire tripwire) {
  has_set_tripwires = true;
  auto& tripwires = OfThisProcess<Tripwires>();
  const uint64_t id = tripwires.Set(std::move(tripwire));
  return id != 0 ? Cleanup([&tripwires, id] { tripwires.Lift(id); }) : Cleanup();
}

}  // namespace trinity::host
