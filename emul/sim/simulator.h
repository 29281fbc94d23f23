// Runs programs. Results are the same on every host and for every thread count.
#pragma once

#include <atomic>
#include <memory>

#include "base/bytes.h"
#include "base/result.h"
#include "model/program.h"

namespace trinity::sim {

struct Kernels;
class ThreadPool;

// A program with the kernel and the tiles of each instruction chosen. It holds nothing of the
// segments, so a run sees the weights as they are then.
class PlannedProgram {
 public:
  PlannedProgram(PlannedProgram&& other) noexcept;
  PlannedProgram& operator=(PlannedProgram&& other) noexcept;
  ~PlannedProgram();

  const model::Program& program() const { return program_; }

 private:
  friend class Simulator;
  struct Step;

  explicit PlannedProgram(model::Program program);

  model::Program program_;
  std::vector<Step> steps_;
};

// For one caller at a time. It keeps nothing of a program or its weights between runs.
class Simulator {
 public:
  // Uses no more threads than the process has cores; 0 asks for that many. The caller's thread is
  // one of them, and the others start when an instruction first needs them.
  explicit Simulator(unsigned num_threads);
  Simulator(unsigned num_threads, const Kernels& kernels);
  ~Simulator();

  // For a program that will run many times, on this simulator.
  PlannedProgram Plan(model::Program program) const;

  // Checks the program against the segments' sizes (EINVAL), then runs it from instruction `first`.
  // Looks at `pause` after each instruction. Returns the index of the next one, which is
  // program.size() at the end. All state between instructions is in the segments, and whatever
  // they hold, or come to hold meanwhile, the run stays inside them. It fails with EINVAL at an
  // index that is out of range, or an integer divisor of zero.
  Result<size_t> Run(const PlannedProgram& planned, std::span<const MutableByteView> segments,
                     size_t first, const std::atomic<bool>& pause);

  // Plans and runs.
  Result<size_t> Run(const model::Program& program, std::span<const MutableByteView> segments,
                     size_t first, const std::atomic<bool>& pause);

 private:
  const Kernels& kernels_;
  std::unique_ptr<ThreadPool> pool_;
};

}  // namespace trinity::sim
