#include "emul/sim/timing/timing.h"

#include "base/text.h"
#include "emul/sim/timing/advice/advice.h"
#include "emul/sim/timing/schedule.h"
#include "model/tvn.h"

namespace trinity::sim {
namespace {

// Our compiler puts the weights in the first segment, and any scratch memory in the last.
SegmentSet GuessEdges(std::span<const model::Workload> workloads) {
  uint32_t last = 0;
  for (const model::Workload& work : workloads) {
    for (const model::Role role : model::kRoles) {
      last = std::max(last, OperandOf(work, role).segment);
    }
  }
  SegmentSet edges;
  for (size_t segment = 1; segment < std::min<size_t>(last, edges.size()); ++segment) {
    edges.set(segment);
  }
  return edges;
}

SegmentSet EdgesOf(const npubin_meta& header) {
  SegmentSet edges;
  for (const model::Side side : {model::Side::kInput, model::Side::kOutput}) {
    for (const model::TensorInfo& tensor : TensorsOf(header, side)) edges.set(tensor.segment);
  }
  if (const std::optional<uint32_t> state = model::StateSegment(header)) edges.set(*state);
  return edges;
}

}  // namespace

Machine BuiltInMachine(uint32_t tops) {
  const bool small = tops == 2;
  Machine machine{.clock_mhz = 1000,
                  .mac_rows = small ? 32U : 64U,
                  .mac_columns = small ? 32U : 64U,
                  .dsp_lanes = small ? 32U : 64U,
                  .sram_bytes = small ? 512U << 10 : 2U << 20,
                  .dspm_bytes = 0x30000,
                  .dram_bytes_per_cycle = small ? 8U : 16U,
                  .dma_latency_cycles = 100,
                  .setup_cycles = 200,
                  .plan_memory = 1};
  SetField(machine.name, small ? "TRIV2, 2 TOPS" : "TRIV2, 8 TOPS");
  return machine;
}

profile::Profile EstimateProfile(std::span<const model::Workload> workloads,
                                 const Machine& machine) {
  const Dataflow flow = TraceDataflow(workloads, {});
  return Schedule(flow, PlanMemory(flow, machine), machine);
}

profile::Profile EstimateProfile(const model::Program& program, ByteView header,
                                 ByteView extended_metadata, const Machine& machine) {
  const std::vector<model::Workload> workloads = model::WorkloadsOf(program);
  const Result<npubin_meta> meta = model::ParseHeader(header);
  const Dataflow flow = TraceDataflow(workloads, meta ? EdgesOf(*meta) : GuessEdges(workloads));
  const MemoryPlan plan = PlanMemory(flow, machine);
  profile::Profile profile = Schedule(flow, plan, machine);
  if (Result<model::LayerTable> table = model::DecodeLayerTable(extended_metadata)) {
    const std::string outputs_on_chip = std::move(table->beyond_chip.outputs);
    NameLayers(*std::move(table), profile);
    profile.advice = Advise({flow, plan, profile, outputs_on_chip});
  }
  return profile;
}

}  // namespace trinity::sim
