// Whatever the compiler accepts becomes a model that the device accepts.
#include "compiler/compiler.h"
#include "model/layer_table.h"
#include "model/program.h"
#include "model/tvn.h"
#include "tests/fuzz/fuzzer.h"

namespace trinity::fuzz {

// The last byte chooses the options.
void Fuzz(ByteView input) {
  if (input.empty()) return;
  const auto bits = static_cast<uint8_t>(input.back());
  model::CompileOptions options{.qasymm8_edges = (bits & 1) != 0,
                                .triv2_layout = (bits & 2) != 0,
                                .tops = (bits & 4) != 0 ? 2U : 8U,
                                .keep_layers = (bits & 8) != 0};
  if ((bits & 16) != 0) options.input_shapes = {{2, 5, 3, 4}};
  if ((bits & 32) != 0) options.outputs = {std::to_string(2 + (bits >> 6))};
  const auto compiled = model::Compile(input.first(input.size() - 1), options);
  if (!compiled) return;
  const model::Tvn tvn = Must(model::ParseTvn(compiled->tvn));
  Must(model::DecodeLayerTable(tvn.extended));
  // Only their sizes are looked at.
  std::byte nowhere{};
  std::vector<MutableByteView> segments(tvn.meta.segment_num);
  for (size_t i = 0; i < segments.size(); ++i) segments[i] = {&nowhere, tvn.meta.segment_size[i]};
  Must(Must(model::DecodeProgram(tvn.program)).CheckFits(segments));
}

}  // namespace trinity::fuzz
