#include "emul/sim/simulator.h"

#include <sched.h>

#include "emul/sim/kernels.h"
#include "emul/sim/thread_pool.h"

namespace trinity::sim {
namespace {

unsigned LimitToCores(unsigned num_threads) {
  cpu_set_t allowed;
  const unsigned cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                             ? CPU_COUNT(&allowed)
                             : std::thread::hardware_concurrency();
  return num_threads == 0 ? cores : std::min(num_threads, cores);
}

Operands Locate(const model::Instruction& instruction, const model::Spans& spans,
                std::span<const MutableByteView> segments) {
  const auto locate = [&](model::Role role) -> uint8_t* {
    if (spans[role] == 0) return nullptr;
    const auto [segment, offset] = instruction.operands[role];
    return reinterpret_cast<uint8_t*>(segments[segment].data()) + offset;
  };
  return {locate(model::kInput), locate(model::kSecondInput), locate(model::kWeights),
          locate(model::kOutput)};
}

}  // namespace

struct PlannedProgram::Step {
  Kernel kernel;
  model::Spans spans;
};

PlannedProgram::PlannedProgram(model::Program program) : program_(std::move(program)) {}
PlannedProgram::PlannedProgram(PlannedProgram&& other) noexcept = default;
PlannedProgram& PlannedProgram::operator=(PlannedProgram&& other) noexcept = default;
PlannedProgram::~PlannedProgram() = default;

Simulator::Simulator(unsigned num_threads) : Simulator(num_threads, AvailableKernels().front()) {}

Simulator::Simulator(unsigned num_threads, const Kernels& kernels)
    : kernels_(kernels), pool_(std::make_unique<ThreadPool>(LimitToCores(num_threads))) {}

Simulator::~Simulator() = default;

PlannedProgram Simulator::Plan(model::Program program) const {
  PlannedProgram planned(std::move(program));
  planned.steps_.reserve(planned.program_.size());
  for (size_t i = 0; i < planned.program_.size(); ++i) {
    const model::Operation& operation = planned.program_[i].operation;
    planned.steps_.push_back({kernels_.Plan(operation, *pool_), model::SpansOf(operation)});
  }
  return planned;
}

Result<size_t> Simulator::Run(const model::Program& program,
                              std::span<const MutableByteView> segments, size_t first,
                              const std::atomic<bool>& pause) {
  return Run(Plan(program), segments, first, pause);
}

Result<size_t> Simulator::Run(const PlannedProgram& planned,
                              std::span<const MutableByteView> segments, size_t first,
                              const std::atomic<bool>& pause) {
  const model::Program& program = planned.program_;
  if (first > program.size()) {
    return Fail(EINVAL, "cannot resume at instruction {} of a program of {}", first,
                program.size());
  }
  TRY(program.CheckFits(segments));
  size_t next = first;
  while (next < program.size()) {
    const PlannedProgram::Step& step = planned.steps_[next];
    const model::Instruction& instruction = program[next++];
    const Status ran = step.kernel(Locate(instruction, step.spans, segments), *pool_);
    if (!ran) {
      pool_->Rest();
      return Fail(EINVAL, "instruction {} ({}): {}; check the model's inputs", next - 1,
                  OpcodeName(instruction.opcode), ran.error().reason);
    }
    if (pause.load(std::memory_order_relaxed)) break;
  }
  pool_->Rest();
  return next;
}

}  // namespace trinity::sim
