#include "cli/layer_dump.h"

#include <sha2.h>

#include "cli/json_output.h"
#include "toolkit/shape_text.h"

namespace trinity::cli {
namespace {

constexpr int kIndexVersion = 1;

std::string Sha256(ByteView bytes) {
  char digest[SHA256_DIGEST_STRING_LENGTH];
  return SHA256Data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digest);
}

}  // namespace

Status DumpLayers(const OutputFolder& folder, std::span<const model::LayerOutput> layers,
                  ByteView kept) {
  std::string digests = "# tensor op_index op_name dtype shape sha256\n";
  std::vector<NamedBytes> files;
  Json tensors = Json::array();
  for (const model::LayerOutput& layer : layers) {
    const ByteView bytes = kept.subspan(layer.offset, layer.bytes);
    const std::string file = fmt::format("tensor{}.bin", layer.tensor_index);
    files.push_back({file, bytes});
    digests +=
        fmt::format("{} {} {} {} {} {}\n", layer.tensor_index, layer.operator_index,
                    layer.operator_name, layer.type_name,
                    layer.shape.empty() ? "1" : toolkit::ShapeText(layer.shape), Sha256(bytes));
    tensors.push_back({{"file", file},
                       {"tensor", layer.tensor_index},
                       {"name", layer.name},
                       {"op_index", layer.operator_index},
                       {"op_name", layer.operator_name},
                       {"type", layer.type_name},
                       {"shape", layer.shape},
                       {"scale", layer.scale},
                       {"zero_point", layer.zero_point}});
  }
  const std::string index = JsonText({{"version", kIndexVersion}, {"tensors", tensors}});
  files.push_back({"tensors.json", TextBytes(index)});
  files.push_back({"tensors.sha256", TextBytes(digests)});
  return folder.Write(files);
}

}  // namespace trinity::cli
