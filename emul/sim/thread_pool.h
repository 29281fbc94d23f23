// Shares the tasks of one instruction among threads.
//
// An instruction may last microseconds, so helpers spin between the instructions of a run. The
// caller never waits for a helper that has not begun a task: on a busy machine it simply does the
// work itself.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

namespace trinity::sim {

// Memory that one thread reuses from task to task.
class Scratch {
 public:
  static constexpr size_t kAlignment = 64;

  // An array with arbitrary contents, which lasts until the task ends.
  template <class T>
  T* Take(size_t count) {
    return reinterpret_cast<T*>(TakeBytes(count * sizeof(T)));
  }

  void StartTask() { taken_ = 0; }

 private:
  struct alignas(kAlignment) Line {
    std::byte bytes[kAlignment];
  };

  std::byte* TakeBytes(size_t bytes);

  std::vector<std::vector<Line>> arrays_;
  size_t taken_ = 0;
};

class ThreadPool {
 public:
  // `threads` counts the caller's own.
  explicit ThreadPool(unsigned threads);
  ~ThreadPool();

  // How many threads a job of about this many processor cycles is worth.
  size_t ThreadsFor(uint64_t cycles) const;

  // Calls task(index, scratch) for each index below `count`, and returns when all have ended. With
  // one for `threads`, no helper takes part.
  template <class Task>
  void Run(size_t count, size_t threads, const Task& task) {
    RunJob({count, &task,
            [](const void* erased, size_t index, Scratch& scratch) {
              scratch.StartTask();
              (*static_cast<const Task*>(erased))(index, scratch);
            }},
           threads);
  }

  // Cuts [0, count) at multiples of `grain`, and calls task(begin, end, scratch) for each piece.
  template <class Task>
  void RunRanges(size_t count, size_t grain, uint64_t cycles, const Task& task) {
    const size_t threads = ThreadsFor(cycles);
    const size_t grains = (count + grain - 1) / grain;
    const size_t pieces = threads == 1 ? 1 : std::min(grains, threads * kTasksPerThread);
    Run(pieces, threads, [&](size_t piece, Scratch& scratch) {
      task(grains * piece / pieces * grain, std::min(grains * (piece + 1) / pieces * grain, count),
           scratch);
    });
  }

  // Lets the helpers sleep until the next job.
  void Rest() { resting_.store(true, std::memory_order_relaxed); }

  // More than one, so that a thread that is late or slow can be relieved.
  static constexpr size_t kTasksPerThread = 2;

 private:
  struct Job {
    size_t count;
    const void* task;
    void (*call)(const void* task, size_t index, Scratch& scratch);
  };

  // Each thread starts on the same part of every job, whose input is then still in its cache.
  struct alignas(64) Share {
    std::atomic<size_t> next;
    size_t end;
    Scratch scratch;
  };

  void RunJob(const Job& job, size_t threads);
  void StartHelpers();
  void KeepHelpersOffThisCore();
  void Work(size_t self);
  void Help(size_t self);
  uint32_t AwaitJob(uint32_t seen);
  void AwaitHelpers();

  std::vector<Share> shares_;
  std::vector<std::thread> helpers_;
  bool started_ = false;
  int caller_core_ = -1;
  std::chrono::steady_clock::time_point solo_until_;

  alignas(64) Job job_{};
  std::atomic<uint32_t> generation_ = 0;  // counts jobs
  std::atomic<uint32_t> inside_ = 0;      // helpers in the job, and the flags of thread_pool.cc
  std::atomic<uint32_t> sleepers_ = 0;
  std::atomic<bool> resting_ = true;
  std::atomic<bool> ending_ = false;
};

}  // namespace trinity::sim
