// The profile tables in a model's extended metadata, which say what layers of the source network
// each instruction came from.
#pragma once

#include <optional>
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
  // The layers that have no counterpart among the chip's published opcodes. This is our own
  // addition, which follows the two tables if there are any such layers.
  struct BeyondChip {
    std::vector<Layer> operators;  // here the name is the operator's, such as GATHER
    std::string outputs;           // the value of --outputs that leaves them out, if there is one
    bool operator==(const BeyondChip&) const = default;
  };
  // The real values that black and white stand for in one channel of a picture.
  struct PixelEnds {
    double black = 0;
    double white = 1;
    bool operator==(const PixelEnds&) const = default;
  };
  // The quantization that a model gives a float input before it does anything else with it.
  struct Quantizer {
    uint32_t type;  // a data_type
    float scale;
    int32_t zero_point;
    bool operator==(const Quantizer&) const = default;
  };
  // What an input's or output's values mean. Files from before release 0.3.0 do not say.
  struct Meaning {
    std::vector<PixelEnds> pixel_range;  // from the metadata: for all channels, or one for each
    std::optional<Quantizer> quantizer;
    std::vector<std::string> labels;  // from the metadata: the users' names of the classes
    bool labels_name_values = false;  // the tensor holds numbers of classes, and not their scores
    bool operator==(const Meaning&) const = default;
  };
  // What the source model says of an input or output, and the header has no room for. This too is
  // our own addition. Files from before release 0.2.0 have none.
  struct Edge {
    std::string name;  // the user's text
    std::vector<uint32_t> shape;
    bool is_bool = false;
    Meaning meaning;
    bool operator==(const Edge&) const = default;
  };

  std::vector<Layer> layers;
  std::vector<Origin> origins;
  BeyondChip beyond_chip;
  std::vector<Edge> edges;  // the inputs, and then the outputs
  bool operator==(const LayerTable&) const = default;
};

Bytes EncodeLayerTable(const LayerTable& table);

// Takes any bytes, in time proportional to their number. It checks the framing alone: ids may
// repeat or refer to nothing. Unknown bytes after the tables are left for later extensions.
Result<LayerTable> DecodeLayerTable(ByteView extended_metadata);

}  // namespace trinity::model
