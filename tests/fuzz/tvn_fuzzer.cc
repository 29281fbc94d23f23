// The container and its layer table. The program inside has a target of its own.
#include "emul/sim/timing/timing.h"
#include "model/layer_table.h"
#include "model/tvn.h"
#include "tests/fuzz/fuzzer.h"

namespace trinity::fuzz {
namespace {

void CheckLayers(ByteView extended) {
  const auto table = model::DecodeLayerTable(extended);
  if (!table) return;
  Require(Must(model::DecodeLayerTable(EncodeLayerTable(*table))) == *table,
          "a layer table survives being written again");
  profile::Profile profile{.instructions = std::vector<profile::Instruction>(8)};
  sim::NameLayers(*table, profile);
  for (const profile::Instruction& each : profile.instructions) {
    Require(each.layer == profile::kNoLayer || each.layer < profile.layers.size(),
            "an instruction's layer exists");
  }
}

}  // namespace

void Fuzz(ByteView input) {
  const auto header = model::ParseHeader(input);
  if (!header) return;
  for (const model::Side side : {model::Side::kInput, model::Side::kOutput}) {
    for (const model::TensorInfo& tensor : model::TensorsOf(*header, side)) {
      Require(
          DenseSize(tensor) > 0 && DenseSize(tensor) <= StoredSize(tensor) &&
              tensor.segment < header->segment_num &&
              RangeFits(tensor.offset, StoredSize(tensor), header->segment_size[tensor.segment]),
          "a tensor lies in its segment");
    }
  }
  Require(model::StateSegment(*header).value_or(0) < header->segment_num,
          "the state has a segment");
  // Even if the sizes no longer add up, as they seldom do after a mutation.
  CheckLayers(input.subspan(sizeof(npubin_meta)));
  if (const auto tvn = model::ParseTvn(input)) Must(model::ParseTvn(EncodeTvn(*tvn)));
}

}  // namespace trinity::fuzz
