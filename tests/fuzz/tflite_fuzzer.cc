// Whatever the compiler accepts becomes a model that the device accepts.
#include "model/compiler/compiler.h"
#include "model/layer_table.h"
#include "model/program.h"
#include "model/tvn.h"
#include "tests/fuzz/fuzzer.h"

namespace trinity::fuzz {

// The last byte chooses the options.
void Fuzz(ByteView input) {
  if (input.empty()) return;
  const auto options = static_cast<uint8_t>(input.back());
  const auto compiled =
      model::Compile(input.first(input.size() - 1), {.qasymm8_edges = (options & 1) != 0,
                                                     .triv2_layout = (options & 2) != 0,
                                                     .tops = (options & 4) != 0 ? 2U : 8U,
                                                     .keep_layers = (options & 8) != 0});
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
