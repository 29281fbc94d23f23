// The profile tables in a model's extended metadata, which say what layers of the source network
// each instruction came from.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity::model {

struct LayerTable {
  struct Layer {
    uint32_t id;       // the operator's index in the source model
    std::string name;  // the user's text: any bytes but NUL
    bool operator==(const Layer&) const = default;
  };
  // An instruction's own layer comes first. Layers that were folded into it follow.
  struct Origin {
    uint32_t instruction;
    std::vector<uint32_t> layer_ids;
    bool operator==(const Origin&) const = default;
  };

  std::vector<Layer> layers;
  std::vector<Origin> origins;
  bool operator==(const LayerTable&) const = default;
};

Bytes EncodeLayerTable(const LayerTable& table);

// Takes any bytes, in time proportional to their number. It checks the framing alone: ids may
// repeat or refer to nothing. Bytes after the tables are left for later extensions.
Result<LayerTable> DecodeLayerTable(ByteView extended_metadata);

}  // namespace trinity::model
