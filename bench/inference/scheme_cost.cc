// usage: scheme_cost [BY_LAYER.circle BY_CHANNEL.circle INT16.circle]
// Times one network in the three schemes of ONE's quantizer, in turns and on one thread: the
// convolutions and sums of MobileNet v2 at 224x224, and then the given files. Exits with 1 if the
// second takes more than 1.2 times the first, or the third more than 3 times.
#include <array>
#include <chrono>
#include <cmath>
#include <random>
#include <vector>

#include "base/file.h"
#include "bench/inference/model_in_memory.h"
#include "compiler/compiler.h"
#include "emul/sim/kernels.h"
#include "emul/sim/simulator.h"

namespace trinity::bench {
namespace {

using model::Activation;
using model::OperatorKind;

enum Scheme : uint8_t { kByLayer, kByChannel, kInt16 };

class MobileNet {
 public:
  explicit MobileNet(Scheme scheme) : scheme_(scheme) {
    struct Stage {
      int64_t expansion;
      int64_t channels;
      int blocks;
      int32_t stride;
    };
    constexpr auto kStages = std::to_array<Stage>({{1, 16, 1, 1},
                                                   {6, 24, 2, 2},
                                                   {6, 32, 3, 2},
                                                   {6, 64, 4, 2},
                                                   {6, 96, 3, 1},
                                                   {6, 160, 3, 2},
                                                   {6, 320, 1, 1}});
    graph_.inputs = {AddTensor({1, 224, 224, 3}, 1, 128)};
    int32_t x = Convolve(graph_.inputs[0], {32, 3, 3, 3}, 2, Activation::kRelu6);
    int64_t channels = 32;
    for (const Stage& stage : kStages) {
      for (int block = 0; block < stage.blocks; ++block, channels = stage.channels) {
        const int64_t wide = channels * stage.expansion;
        int32_t y =
            wide == channels ? x : Convolve(x, {wide, 1, 1, channels}, 1, Activation::kRelu6);
        y = Convolve(y, {1, 3, 3, wide}, block == 0 ? stage.stride : 1, Activation::kRelu6);
        y = Convolve(y, {stage.channels, 1, 1, wide}, 1, Activation::kNone);
        x = block == 0 ? y : AddNode(OperatorKind::kAdd, {}, {x, y}, 128);
      }
    }
    graph_.outputs = {Convolve(x, {1280, 1, 1, channels}, 1, Activation::kRelu6)};
  }

  const model::Graph& graph() const { return graph_; }

 private:
  template <class T>
  ByteView Kept(const std::vector<T>& list) {
    const ByteView bytes = std::as_bytes(std::span(list));
    return graph_.Keep({bytes.begin(), bytes.end()});
  }

  // Each of its `scales` is about 6 / 255 in uint8, times `size`.
  int32_t AddTensor(model::Dims shape, int64_t scales, int64_t zero_point, float size = 1) {
    std::vector<float> steps(scales);
    std::vector<int64_t> zero_points(scales);
    for (int64_t i = 0; i < scales; ++i) {
      steps[i] = size * (6 + static_cast<float>(random_() % 100) / 100) /
                 (scheme_ == kInt16 ? 32767.0F : 255.0F);
      if (scheme_ != kInt16) zero_points[i] = zero_point + i % 9;
    }
    return graph_.AddSourceTensor(
        {.type = scheme_ == kInt16 ? model::ElementType::kInt16 : model::ElementType::kUint8,
         .shape = std::move(shape),
         .scales = Kept(steps),
         .zero_points = Kept(zero_points)});
  }

  int32_t AddNode(OperatorKind kind, model::Options options, std::vector<int32_t> inputs,
                  int64_t zero_point) {
    const int32_t output = AddTensor({}, 1, zero_point);
    graph_.AddLayer({.kind = kind,
                     .options = std::move(options),
                     .inputs = std::move(inputs),
                     .outputs = {output},
                     .arithmetic = model::Arithmetic::kReal});
    return output;
  }

  // Weights of the shape [1][rows][columns][channels] make it depthwise.
  int32_t Convolve(int32_t input, const model::Dims& shape, int32_t stride, Activation activation) {
    const int32_t axis = shape[0] == 1 ? 3 : 0;
    const int32_t index = AddTensor(shape, scheme_ == kByLayer ? 1 : shape[axis], 124, 0.05F);
    model::Tensor& weights = graph_.tensors[index];
    Bytes contents(model::Elements(shape) * SizeOf(weights.type));
    for (std::byte& byte : contents) byte = static_cast<std::byte>(random_());
    weights.source = model::Tensor::Source::kConstant;
    weights.data = graph_.Keep(std::move(contents));
    weights.scale_axis = axis;
    const model::ConvolutionOptions options{
        .padding = model::Padding::kSame, .stride = {stride, stride}, .activation = activation};
    return AddNode(axis == 3 ? OperatorKind::kDepthwiseConv2d : OperatorKind::kConv2d, options,
                   {input, index}, activation == Activation::kNone ? 128 : 0);
  }

  Scheme scheme_;
  model::Graph graph_;
  std::mt19937 random_;
};

// make(scheme) compiles the network. Returns whether both ratios are within their bounds.
template <class Make>
Result<bool> CompareSchemes(const char* name, const Make& make) {
  using Clock = std::chrono::steady_clock;
  std::vector<ModelInMemory> models;
  for (const Scheme scheme : {kByLayer, kByChannel, kInt16}) {
    const model::Compiled compiled = TRY(make(scheme));
    ModelInMemory loaded = TRY(LoadIntoMemory(compiled.tvn));
    models.push_back(std::move(loaded));
  }
  sim::Simulator simulator(1);
  std::vector<sim::PlannedProgram> planned;
  planned.reserve(models.size());
  for (const ModelInMemory& each : models) planned.push_back(simulator.Plan(each.program));
  std::array least_ms{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  for (const auto end = Clock::now() + std::chrono::seconds(2); Clock::now() < end;) {
    for (size_t i = 0; i < models.size(); ++i) {
      const auto start = Clock::now();
      TRY(simulator.Run(planned[i], models[i].segments, 0, false));
      const std::chrono::duration<double, std::milli> time = Clock::now() - start;
      least_ms[i] = std::min(least_ms[i], time.count());
    }
  }
  const auto [by_layer, by_channel, int16] = least_ms;
  fmt::print("{}, on {}: by layer {:.3f} ms; by channel {:.2f} times that; int16 {:.2f} times\n",
             name, sim::AvailableKernels().front().name, by_layer, by_channel / by_layer,
             int16 / by_layer);
  return by_channel <= 1.2 * by_layer && int16 <= 3 * by_layer;
}

Result<bool> MeasureSchemes(std::span<char*> paths) {
  if (!paths.empty() && paths.size() != 3) {
    return Fail(EINVAL, "usage: scheme_cost [BY_LAYER.circle BY_CHANNEL.circle INT16.circle]");
  }
  const auto built = [](Scheme scheme) { return model::Compile(MobileNet(scheme).graph(), {}); };
  const bool is_met = TRY(CompareSchemes("MobileNet v2", built));
  if (paths.empty()) return is_met;
  const auto read = [&](Scheme scheme) -> Result<model::Compiled> {
    return model::Compile(TRY(ReadFile(paths[scheme], model::kMaxTfliteBytes)), {});
  };
  return TRY(CompareSchemes(paths[0], read)) && is_met;
}

}  // namespace
}  // namespace trinity::bench

int main(int argc, char** argv) {
  const trinity::Result<bool> is_met = trinity::bench::MeasureSchemes({argv + 1, argv + argc});
  if (!is_met) fmt::print(stderr, "{}\n", is_met.error().reason);
  return is_met.value_or(false) ? 0 : 1;
}
