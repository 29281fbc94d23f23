// usage: instruction_times MODEL.tflite THREADS
// Prints the time that the simulator spends on each instruction of a model: the first decile of
// half a second of runs, which a busy machine disturbs less than the median.
#include <chrono>

#include "base/file.h"
#include "base/text.h"
#include "bench/inference/model_in_memory.h"
#include "compiler/compiler.h"
#include "emul/sim/kernels.h"
#include "emul/sim/simulator.h"

namespace trinity::bench {
namespace {

using Clock = std::chrono::steady_clock;

// In microseconds, for every instruction of every run.
std::vector<double> samples;

sim::Kernel PlanTimed(const model::Operation& operation, const sim::ThreadPool& pool) {
  return [kernel = sim::AvailableKernels().front().Plan(operation, pool)](
             const sim::Operands& at, sim::ThreadPool& threads) {
    const Clock::time_point start = Clock::now();
    Status status = kernel(at, threads);
    samples.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
    return status;
  };
}

double FirstDecileOf(size_t instruction, size_t instructions) {
  std::vector<double> times;
  for (size_t i = instruction; i < samples.size(); i += instructions) times.push_back(samples[i]);
  std::ranges::sort(times);
  return times[times.size() / 10];
}

std::string ShapeText(const model::Shape& shape) {
  return fmt::format("{}x{}x{}", shape.batch * shape.height, shape.width, shape.channels);
}

void Report(const model::Program& program) {
  double total = 0;
  for (size_t i = 0; const model::Workload& work : model::WorkloadsOf(program)) {
    const double time = FirstDecileOf(i, program.size());
    total += time;
    fmt::print("{:4} {:18.18} {:>13} {:>13} {}x{} {:9.1f} us {:6.1f} GMAC/s\n", i++, work.name,
               ShapeText(work.input_shape), ShapeText(work.output_shape), work.window_height,
               work.window_width, time, static_cast<double>(work.macs) / time / 1000);
  }
  fmt::print("total {:.1f} us on {}\n", total, sim::AvailableKernels().front().name);
}

Status Measure(const std::string& path, unsigned threads) {
  const Bytes file = TRY(model::Compile(TRY(ReadFile(path, model::kMaxTfliteBytes)), {})).tvn;
  const ModelInMemory loaded = TRY(LoadIntoMemory(file));

  const sim::Kernels timed{"timed", {PlanTimed}};
  sim::Simulator simulator(threads, timed);
  const sim::PlannedProgram planned = simulator.Plan(loaded.program);
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(500);
  while (Clock::now() < end) TRY(simulator.Run(planned, loaded.segments, 0, false));
  Report(loaded.program);
  return {};
}

}  // namespace
}  // namespace trinity::bench

int main(int argc, char** argv) {
  using namespace trinity;
  const std::optional<uint64_t> threads = argc == 3 ? ParseUnsigned(argv[2]) : std::nullopt;
  const Status status = threads ? bench::Measure(argv[1], *threads)
                                : Fail(EINVAL, "usage: instruction_times MODEL.tflite THREADS");
  if (!status) fmt::print(stderr, "{}\n", status.error().reason);
  return status ? 0 : 1;
}
