#include "emul/sim/thread_pool.h"

#include <hwy/cache_control.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>

#include <system_error>
#include <utility>

namespace trinity::sim {
namespace {

using Clock = std::chrono::steady_clock;

// Flags in `inside_`.
constexpr uint32_t kOpen = 1U << 31;          // helpers may enter the job
constexpr uint32_t kCallerAsleep = 1U << 30;  // the last one out must wake the caller

// Handing a job over costs a few cache misses on each side.
constexpr uint64_t kCyclesPerThread = 6000;

// Longer than most waits inside a run, and far shorter than a scheduler's time slice.
constexpr std::chrono::microseconds kSpinTime{200};

// A helper that loses its core in mid-task holds the caller up for a time slice, and on a busy
// machine that would happen in most instructions. So after such a stall the caller works alone, for
// this many times as long.
constexpr int kSoloFactor = 40;
constexpr std::chrono::microseconds kShortestStall{700};
constexpr std::chrono::milliseconds kLongestSolo{250};

// std::atomic::wait would spin and yield again before it sleeps.
void SleepWhile(std::atomic<uint32_t>& word, uint32_t value) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}

void WakeAll(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

// Lets the helpers run wherever the caller may, except on `avoided_core` if that is not negative.
void Place(std::vector<std::thread>& helpers, int avoided_core) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return;
  if (avoided_core >= 0 && CPU_COUNT(&cores) > 1) CPU_CLR(avoided_core, &cores);
  for (std::thread& helper : helpers) {
    pthread_setaffinity_np(helper.native_handle(), sizeof cores, &cores);
  }
}

// Returns false if the time ran out first. It never yields: on a busy machine that would give the
// core away for a whole time slice, in every instruction.
template <class Done>
bool SpinUntil(const Done& done) {
  const auto burst = [&] {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
      hwy::Pause();
    }
    return false;
  };
  if (burst()) return true;
  const auto deadline = Clock::now() + kSpinTime;
  while (Clock::now() < deadline) {
    if (burst()) return true;
  }
  return false;
}

}  // namespace

std::byte* Scratch::TakeBytes(size_t bytes) {
  if (taken_ == arrays_.size()) arrays_.emplace_back();
  std::vector<Line>& lines = arrays_[taken_++];
  const size_t count = bytes / kAlignment + 1;
  if (count > lines.size()) lines = std::vector<Line>(count);
  return reinterpret_cast<std::byte*>(lines.data());
}

ThreadPool::ThreadPool(unsigned threads) : shares_(std::max(threads, 1U)) {}

ThreadPool::~ThreadPool() {
  ending_ = true;
  ++generation_;
  WakeAll(generation_);
  for (std::thread& helper : helpers_) helper.join();
}

size_t ThreadPool::ThreadsFor(uint64_t cycles) const {
  return std::clamp<uint64_t>(cycles / kCyclesPerThread, 1, shares_.size());
}

void ThreadPool::StartHelpers() {
  started_ = true;
  try {
    for (size_t i = 1; i < shares_.size(); ++i) helpers_.emplace_back([this, i] { Help(i); });
  } catch (const std::system_error&) {
    return;  // at the limit of threads, those that exist take over the other shares
  }
}

// The scheduler likes to wake a thread on its waker's core, and moves it only after milliseconds.
void ThreadPool::KeepHelpersOffThisCore() {
  const int core = sched_getcpu();
  if (core != std::exchange(caller_core_, core)) Place(helpers_, core);
}

void ThreadPool::RunJob(const Job& job, size_t threads) {
  const bool shared = threads > 1 && job.count > 1;
  const Clock::time_point start = shared ? Clock::now() : Clock::time_point();
  if (!shared || start < solo_until_) {
    for (size_t i = 0; i < job.count; ++i) job.call(job.task, i, shares_[0].scratch);
    return;
  }
  if (!started_) StartHelpers();
  KeepHelpersOffThisCore();
  for (size_t i = 0; i < shares_.size(); ++i) {
    shares_[i].next.store(job.count * i / shares_.size(), std::memory_order_relaxed);
    shares_[i].end = job.count * (i + 1) / shares_.size();
  }
  job_ = job;
  resting_.store(false, std::memory_order_relaxed);
  inside_.store(kOpen, std::memory_order_release);
  ++generation_;
  if (sleepers_ != 0) WakeAll(generation_);
  Work(0);
  const Clock::time_point worked = Clock::now();
  AwaitHelpers();
  const Clock::time_point end = Clock::now();
  // Unless a helper has lost its core, it ends within about the time that our own share took.
  if (const auto stall = (end - worked) - (worked - start); stall > kShortestStall) {
    solo_until_ = end + std::min<Clock::duration>(kSoloFactor * stall, kLongestSolo);
  }
}

void ThreadPool::Work(size_t self) {
  const Job job = job_;
  for (size_t i = 0; i < shares_.size(); ++i) {
    Share& share = shares_[(self + i) % shares_.size()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const size_t index = share.next.fetch_add(1, std::memory_order_relaxed);
      if (index < share.end) job.call(job.task, index, shares_[self].scratch);
    }
  }
}

void ThreadPool::AwaitHelpers() {
  inside_.fetch_and(~kOpen);
  if (SpinUntil([&] { return inside_ == 0; })) return;
  inside_.fetch_or(kCallerAsleep);
  for (uint32_t state = inside_; state != kCallerAsleep; state = inside_) {
    SleepWhile(inside_, state);
  }
}

uint32_t ThreadPool::AwaitJob(uint32_t seen) {
  SpinUntil([&] { return generation_ != seen || resting_.load(std::memory_order_relaxed); });
  while (generation_ == seen) {
    ++sleepers_;
    SleepWhile(generation_, seen);
    --sleepers_;
  }
  return generation_;
}

void ThreadPool::Help(size_t self) {
  for (uint32_t seen = 0; !ending_;) {
    seen = AwaitJob(seen);
    uint32_t state = inside_;
    while ((state & kOpen) != 0 && !inside_.compare_exchange_weak(state, state + 1)) {
    }
    if ((state & kOpen) == 0) continue;
    Work(self);
    if (--inside_ == kCallerAsleep) WakeAll(inside_);
  }
}

}  // namespace trinity::sim
