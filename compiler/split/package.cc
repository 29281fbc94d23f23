#include "compiler/split/package.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "compiler/split/cpu_part.h"
#include "compiler/split/joint.h"
#include "compiler/split/placement.h"
#include "compiler/split/writer.h"

namespace trinity::model {
namespace {

constexpr size_t kMostNameBytes = 100;  // which leaves room in the header for a part's number

struct Draft : Group {
  std::vector<Crossing> inputs;
  std::vector<Crossing> outputs;
};

// onert gives each input of a package to one part alone, and lets no output of the package also
// lead to a part. It reports an output's shape rightly only if the output has the same index in its
// part as in the package. So the first part hands on the inputs that need it, and the last part
// gives all the outputs.
class Connector {
 public:
  Connector(const Outline& outline, const std::vector<Group>& groups)
      : graph_(outline.graph), needs_(groups.size()) {
    for (const Group& group : groups) {
      const size_t part = drafts_.size();
      drafts_.push_back({group});
      for (const size_t step : group.steps) {
        for (const int32_t input : outline.steps[step].reads) Need(part, input);
        for (const int32_t output : outline.steps[step].writes) homes_[output] = part;
      }
    }
  }

  std::pair<std::vector<Draft>, Wiring> Run() && {
    if (NpuGivesOutputs()) drafts_.pop_back();
    const size_t last = drafts_.size() - 1;
    for (const int32_t output : graph_.outputs) {
      if (!graph_.tensors[output].is_constant()) Need(last, output);
      wiring_.outputs.push_back({last, drafts_[last].outputs.size()});
      drafts_[last].outputs.push_back({output, drafts_[last].on_npu});
    }
    for (const int32_t input : graph_.inputs) ConnectInput(input);
    for (size_t part = 0; part < drafts_.size(); ++part) {
      for (const int32_t tensor : needs_[part]) {
        if (homes_.at(tensor) != part) Connect(tensor, part);
      }
    }
    if (drafts_[0].outputs.empty() && drafts_[0].inputs.empty()) DropFirstPart();
    return {std::move(drafts_), std::move(wiring_)};
  }

 private:
  void Need(size_t part, int32_t tensor) {
    needs_[part].insert(tensor);
    readers_[tensor].insert(part);
  }

  bool NpuGivesOutputs() const {
    if (drafts_.size() == 1 || !drafts_.back().steps.empty()) return false;
    std::set<int32_t> seen;
    return std::ranges::all_of(graph_.outputs, [&](int32_t output) {
      const auto home = homes_.find(output);
      return home != homes_.end() && home->second == drafts_.size() - 2 &&
             CrossesAsItIs(graph_.tensors[output]) && seen.insert(output).second;
    });
  }

  void ConnectInput(int32_t input) {
    const std::set<size_t>& readers = readers_[input];
    size_t part = readers.size() == 1 ? *readers.begin() : 0;
    if (drafts_[part].on_npu && !CrossesAsItIs(graph_.tensors[input])) part = 0;
    homes_[input] = part;
    wiring_.inputs.push_back({part, drafts_[part].inputs.size()});
    drafts_[part].inputs.push_back({input, drafts_[part].on_npu});
  }

  void Connect(int32_t tensor, size_t part) {
    const size_t home = homes_.at(tensor);
    const Crossing crossing{tensor, drafts_[home].on_npu || drafts_[part].on_npu};
    const auto [entry, is_new] = joint_numbers_.try_emplace(crossing, wiring_.joints.size());
    if (is_new) {
      wiring_.joints.push_back({{home, drafts_[home].outputs.size()}});
      drafts_[home].outputs.push_back(crossing);
    }
    wiring_.joints[entry->second].to.push_back({part, drafts_[part].inputs.size()});
    drafts_[part].inputs.push_back(crossing);
  }

  void DropFirstPart() {
    drafts_.erase(drafts_.begin());
    for (Port& port : wiring_.inputs) --port.part;
    for (Port& port : wiring_.outputs) --port.part;
    for (Wiring::Joint& joint : wiring_.joints) {
      --joint.from.part;
      for (Port& port : joint.to) --port.part;
    }
  }

  const Graph& graph_;
  std::vector<Draft> drafts_;
  std::vector<std::set<int32_t>> needs_;         // the tensors that each part reads
  std::map<int32_t, std::set<size_t>> readers_;  // the parts that read each tensor
  std::map<int32_t, size_t> homes_;              // the part that has each tensor first
  std::map<Crossing, size_t> joint_numbers_;
  Wiring wiring_;
};

// Layers keep their numbers, so that a profile of the part speaks of the source model's.
Graph NpuGraphOf(const Outline& outline, const Draft& draft) {
  const Graph& whole = outline.graph;
  Graph graph{.tensors = whole.tensors,
              .source_tensors = whole.source_tensors,
              .layers = std::vector<Layer>(whole.layers.size()),
              .file_bytes = whole.file_bytes};
  for (Tensor& tensor : graph.tensors) {
    if (!tensor.is_constant()) tensor.source = Tensor::Source::kNone;
  }
  std::set<uint32_t> layers;
  for (const size_t step : draft.steps) layers.insert(outline.steps[step].layer);
  for (const uint32_t layer : layers) graph.layers[layer] = whole.layers[layer];
  for (const Node& node : whole.nodes) {
    if (node.layer && layers.contains(*node.layer)) graph.nodes.push_back(node);
  }
  for (const Crossing& input : draft.inputs) graph.inputs.push_back(input.tensor);
  for (const Crossing& output : draft.outputs) graph.outputs.push_back(output.tensor);
  return graph;
}

uint64_t BytesCrossing(const Graph& graph, std::span<const Crossing> crossings) {
  uint64_t bytes = 0;
  for (const Crossing& crossing : crossings) {
    const Tensor& tensor = graph.tensors[crossing.tensor];
    if (tensor.free_axes == 0) bytes += Elements(tensor.shape) * SizeOf(tensor.type);
  }
  return bytes;
}

Part DescribePart(const Outline& outline, const Draft& draft) {
  Part part{.on_npu = draft.on_npu,
            .operators = draft.steps.size(),
            .bytes_in = BytesCrossing(outline.graph, draft.inputs),
            .bytes_out = BytesCrossing(outline.graph, draft.outputs)};
  std::map<std::pair<std::string, std::string>, size_t> reason_numbers;
  for (const size_t index : draft.steps) {
    const Step& step = outline.steps[index];
    part.macs += step.macs;
    if (draft.on_npu) continue;
    const std::string& name = outline.graph.layers[step.layer].operator_name;
    const auto [entry, is_new] =
        reason_numbers.try_emplace({name, step.cpu_reason}, part.reasons.size());
    if (is_new) part.reasons.push_back({name, step.cpu_reason});
    part.reasons[entry->second].layers.push_back(step.layer);
  }
  return part;
}

}  // namespace

CompileResult<Package> SplitModel(ByteView file, const CompileOptions& options) {
  CompileResult<Graph> source = ReadGraph(file, options.signature);
  if (!source) return tl::unexpected(source.error());
  CompileResult<Outline> outline = OutlineOf(*std::move(source), options);
  if (!outline) return tl::unexpected(outline.error());
  const std::vector<Group> groups = TRY(PlaceSteps(*outline));
  auto [drafts, wiring] = Connector(*outline, groups).Run();

  Package package{.wiring = std::move(wiring), .warnings = outline->warnings};
  for (const Draft& draft : drafts) {
    const std::string name =
        fmt::format("{}.{}", options.name.substr(0, kMostNameBytes), package.parts.size());
    Part& part = package.parts.emplace_back(DescribePart(*outline, draft));
    if (draft.on_npu) {
      auto translation = TranslateForOnert(NpuGraphOf(*outline, draft), {.name = name});
      if (!translation) return Fail(translation.error().code, "{}", translation.error().text);
      part.file = TRY(WriteToMemory(*std::move(translation))).tvn;
    } else {
      const CpuPart cpu_part = MakeCpuPart(*outline, draft.steps, draft.inputs, draft.outputs);
      part.file = TRY(WriteCpuPart(file, outline->graph, cpu_part));
    }
  }
  return package;
}

}  // namespace trinity::model
