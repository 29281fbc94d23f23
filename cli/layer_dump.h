// The files of `triv2 infer --dump-layers`.
#pragma once

#include "cli/output_folder.h"
#include "compiler/compiler.h"

namespace trinity::cli {

// Writes each layer's part of `kept` as tensorN.bin, and lists them in execution order: with
// their digests in tensors.sha256, and with their names and scales in tensors.json.
Status DumpLayers(const OutputFolder& folder, std::span<const model::LayerOutput> layers,
                  ByteView kept);

}  // namespace trinity::cli
