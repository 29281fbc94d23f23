#include <algorithm>

#include "emul/sim/timing/timing.h"
#include "model/layer_table.h"

namespace trinity::sim {

void NameLayers(model::LayerTable table, profile::Profile& profile) {
  using Layer = model::LayerTable::Layer;
  std::vector<Layer>& layers = table.layers;
  std::ranges::sort(layers, {}, &Layer::id);

  // Only the layers that have an instruction are kept, which bounds the profile's size.
  std::vector<uint32_t> kept_as(layers.size(), profile::kNoLayer);
  for (const auto& [instruction, ids] : table.origins) {
    if (instruction >= profile.instructions.size() || ids.empty()) continue;
    uint32_t& own_layer = profile.instructions[instruction].layer;
    const auto layer = std::ranges::lower_bound(layers, ids.front(), {}, &Layer::id);
    if (own_layer != profile::kNoLayer || layer == layers.end() || layer->id != ids.front()) {
      continue;
    }
    uint32_t& index = kept_as[layer - layers.begin()];
    if (index == profile::kNoLayer) {
      index = static_cast<uint32_t>(profile.layers.size());
      profile.layers.push_back(layer->name.substr(0, profile::kMaxLayerNameBytes));
    }
    own_layer = index;
  }
}

}  // namespace trinity::sim
