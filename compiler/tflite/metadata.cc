#include "compiler/tflite/metadata.h"

#include <metadata_generated.h>
#include <npubinfmt.h>
#include <unzip.h>

#include <cmath>
#include <cstdio>
#include <memory>

#include "base/text.h"
#include "compiler/tflite/fields.h"

namespace trinity::model::tflite {
namespace {

using Meaning = LayerTable::Meaning;

constexpr size_t kMaxPictureChannels = 4;
// Ten times what the 21,843 classes of the whole ImageNet take.
constexpr size_t kMaxLabelsBytes = 4 << 20;
constexpr ptrdiff_t kMaxLabels = 1 << 18;

std::vector<LayerTable::PixelEnds> PixelRangeOf(const metadata::Normalization& normalization) {
  const size_t means = Count(normalization.means());
  const size_t deviations = Count(normalization.deviations());
  const size_t channels = std::max(means, deviations);
  const size_t fewer = std::min(means, deviations);
  if (channels > kMaxPictureChannels || (fewer != 1 && fewer != channels)) return {};
  std::vector<LayerTable::PixelEnds> range;
  for (size_t i = 0; i < channels; ++i) {
    const double mean = normalization.means()->Get(i % means);
    const double deviation = normalization.deviations()->Get(i % deviations);
    if (!std::isfinite(mean) || !std::isnormal(deviation)) return {};
    range.push_back({(0 - mean) / deviation, (255 - mean) / deviation});
  }
  if (std::ranges::adjacent_find(range, std::not_equal_to()) == range.end() && channels > 1) {
    range.resize(1);
  }
  return range;
}

// Empty unless the archive has that file whole.
std::string Unzip(ByteView file, const char* name) {
  zlib_filefunc_def functions{};
  fill_fopen_filefunc(&functions);
  functions.opaque = &file;
  functions.zopen_file = [](void* opaque, const char* /*path*/, int /*mode*/) -> void* {
    const ByteView bytes = *static_cast<const ByteView*>(opaque);
    return fmemopen(const_cast<std::byte*>(bytes.data()), bytes.size(), "r");
  };
  const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen2("", &functions), unzClose);
  unz_file_info info{};
  constexpr int kMatchCase = 1;
  if (!archive || unzLocateFile(archive.get(), name, kMatchCase) != UNZ_OK ||
      unzGetCurrentFileInfo(archive.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK ||
      info.uncompressed_size > kMaxLabelsBytes || unzOpenCurrentFile(archive.get()) != UNZ_OK) {
    return "";
  }
  std::string text(info.uncompressed_size, '\0');
  const int count = unzReadCurrentFile(archive.get(), text.data(), text.size());
  // Closing compares the checksum.
  return unzCloseCurrentFile(archive.get()) == UNZ_OK && count == std::ssize(text) ? text : "";
}

std::vector<std::string> LinesOf(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
  std::vector<std::string> lines;
  if (text.find('\0') != std::string_view::npos || std::ranges::count(text, '\n') >= kMaxLabels) {
    return lines;
  }
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    lines.emplace_back(Trim(line));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return lines;
}

Meaning MeaningOf(const metadata::Edge& edge, ByteView file) {
  Meaning meaning;
  for (size_t i = 0; i < Count(edge.processing()); ++i) {
    if (const auto* normalization = edge.processing()->Get(i)->step_as_Normalization()) {
      meaning.pixel_range = PixelRangeOf(*normalization);
    }
  }
  // The first list of labels is the default one, and any others are translations.
  for (size_t i = 0; i < Count(edge.files()); ++i) {
    const metadata::File& attached = *edge.files()->Get(i);
    const bool names_values = attached.kind() == metadata::FileKind::LABELS_OF_VALUES;
    if (!names_values && attached.kind() != metadata::FileKind::LABELS_OF_AXIS) continue;
    meaning.labels = LinesOf(Unzip(file, std::string(NameIn(attached.name())).c_str()));
    meaning.labels_name_values = names_values && !meaning.labels.empty();
    break;
  }
  return meaning;
}

}  // namespace

void ReadMeanings(ByteView file, uint32_t subgraph, Graph& graph) {
  const auto entry = std::ranges::find_if(
      graph.metadata, [](const auto& each) { return each.first == "TFLITE_METADATA"; });
  if (entry == graph.metadata.end()) return;
  // A FlatBuffer must be aligned, which an attachment need not be.
  const Bytes buffer(entry->second.begin(), entry->second.end());
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(buffer.data()), buffer.size());
  if (!metadata::VerifyDescriptionBuffer(verifier)) return;
  const auto* subgraphs = metadata::GetDescription(buffer.data())->subgraphs();
  if (subgraph >= Count(subgraphs)) return;
  const auto describe = [&](const std::vector<int32_t>& tensors, const auto* edges) {
    if (Count(edges) != tensors.size() || tensors.size() > MAX_TENSORS) return;
    for (size_t i = 0; i < tensors.size(); ++i) {
      graph.tensors[tensors[i]].meaning =
          std::make_shared<Meaning>(MeaningOf(*edges->Get(i), file));
    }
  };
  describe(graph.outputs, subgraphs->Get(subgraph)->outputs());
  describe(graph.inputs, subgraphs->Get(subgraph)->inputs());
}

}  // namespace trinity::model::tflite
