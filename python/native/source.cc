#include "python/native/source.h"

#include "base/file.h"
#include "python/native/reply.h"
#include "toolkit/json_text.h"

namespace trinity::python {

using toolkit::Json;

Result<Bytes> Source::Read() const {
  if (contents != nullptr) return Bytes(contents, contents + size);
  // One call reads at most 2 GiB.
  constexpr size_t kPieceBytes = size_t{1} << 30;
  Bytes bytes(size);
  for (size_t at = 0; at < size; at += kPieceBytes) {
    TRY(ReadAt(fd, at, std::span(bytes).subspan(at, std::min(kPieceBytes, size - at))));
  }
  return bytes;
}

model::CompileOptions Source::Options() const {
  model::CompileOptions options{.name = name,
                                .signature = signature,
                                .outputs = StringsOf(outputs),
                                .inputs = StringsOf(inputs)};
  Json::parse(input_shapes).get_to(options.input_shapes);
  return options;
}

std::string AsKeyword(const model::Remedy& remedy) {
  switch (remedy.setting) {
    case model::Setting::kInputShapes:
      return "input_shapes=";
    case model::Setting::kSignature:
      return "signature=";
    case model::Setting::kOutputs:
      return "outputs=" + (remedy.values.empty() ? "" : Json(remedy.values).dump());
    case model::Setting::kEdgeTypes:
      break;  // Python has no choice of these
  }
  return "`triv2 compile`";
}

toolkit::PixelRange ParsePixelRange(const char* text) {
  toolkit::PixelRange range;
  for (const Json& pair : Json::parse(text)) range.push_back({pair[0], pair[1]});
  return range;
}

Failure AskingForPixelRange(const Error& error) {
  if (error.code != toolkit::kNeedsPixelRange) return Failure(error);
  return Fail(EINVAL, "{}; give the range that it was trained on, as in pixel_range=(-1, 1)",
              error.reason);
}

}  // namespace trinity::python
