// Inputs and labels, read by the same code as in `triv2 infer`. `head` is the start of a .tvn file,
// as triv2_load gave it.
#include "python/native/reply.h"
#include "python/native/source.h"
#include "toolkit/input_file.h"
#include "toolkit/json_text.h"
#include "toolkit/labels_file.h"

namespace trinity::python {

// Gives any warning, a NUL, and the stored values.
TRIV2_EXPORT Reply* triv2_read_input(const std::byte* head, size_t size, uint32_t index,
                                     const char* path, const char* pixel_range) {
  return Answer([&]() -> Result<std::string> {
    const toolkit::ModelEdge edge = TRY(toolkit::EdgesOf({head, size}, model::Side::kInput))[index];
    const Result<toolkit::Input> input = toolkit::DecodeInput(TRY(toolkit::InputFile::Read(path)),
                                                              edge, ParsePixelRange(pixel_range));
    if (!input) return AskingForPixelRange(input.error());
    const Bytes stored = TRY(toolkit::StoredValues(*input, edge.tensor));
    return (input->warning + '\0').append(AsText(stored));
  });
}

// Gives the pairs as JSON, of which there are none if the model leaves the range open.
TRIV2_EXPORT Reply* triv2_pixel_range(const std::byte* head, size_t size, uint32_t index) {
  return Answer([&]() -> Result<std::string> {
    const toolkit::ModelEdge edge = TRY(toolkit::EdgesOf({head, size}, model::Side::kInput))[index];
    const auto scale = toolkit::ChoosePixelScale(edge, {}).value_or(toolkit::PixelScale());
    return toolkit::JsonText(toolkit::PairsOf(scale.range));
  });
}

TRIV2_EXPORT Reply* triv2_read_labels(const char* path, size_t count) {
  return Answer([&]() -> Result<std::string> {
    const toolkit::ClassNames labels = TRY(TRY(toolkit::LabelsFile::Read(path)).Names(count));
    return toolkit::JsonText({{"names", labels.names}, {"warning", labels.warning}});
  });
}

TRIV2_EXPORT Reply* triv2_release() {
  return Answer([]() -> Result<std::string> { return TRINITY_RELEASE; });
}

}  // namespace trinity::python
