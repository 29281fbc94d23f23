#include "cli/input_file.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "cli/listing.h"

namespace trinity::cli {
namespace {

// A picture or an array of doubles may be much larger than its tensor.
constexpr uint64_t kMaxFileBytes = uint64_t{1} << 30;

enum class Kind { kRaw, kNpy, kPicture };

Kind KindByName(const std::string& path) {
  const std::string name = Lowercase(path);
  if (name.ends_with(".npy")) return Kind::kNpy;
  const bool picture = name.ends_with(".png") || name.ends_with(".jpg") || name.ends_with(".jpeg");
  return picture ? Kind::kPicture : Kind::kRaw;
}

Kind KindBySignature(std::string_view file) {
  if (file.starts_with("\x93NUMPY")) return Kind::kNpy;
  const bool picture = file.starts_with("\x89PNG") || file.starts_with("\xFF\xD8\xFF");
  return picture ? Kind::kPicture : Kind::kRaw;
}

Result<Input> Decode(const std::string& path, Bytes file, const model::TensorInfo& tensor,
                     const std::optional<PixelRange>& range) {
  // A raw tensor may start with any bytes, so its size counts for more than a signature.
  Kind kind = KindByName(path);
  if (kind == Kind::kRaw && file.size() == model::DenseSize(tensor)) {
    const data_layout dense = tensor.layout == DATA_LAYOUT_NCHW ? tensor.layout : DATA_LAYOUT_NHWC;
    return Input{std::move(file), {dense, DATA_TYPE_MODEL}};
  }
  if (kind == Kind::kRaw) kind = KindBySignature(AsText(file));
  if (kind == Kind::kNpy) return DecodeNpy(file, tensor);
  if (kind == Kind::kPicture) return DecodePicture(file, tensor, range);
  return Fail(EINVAL,
              "it has {} bytes, but the input is {} of {}, which takes {}; give a raw tensor of "
              "that size, a .npy file, or a PNG or JPEG picture",
              file.size(), ShapeText(tensor.dims), model::TypeName(tensor.type),
              model::DenseSize(tensor));
}

}  // namespace

Result<Input> ReadInput(const std::string& path, const model::TensorInfo& tensor,
                        const std::optional<PixelRange>& range) {
  Bytes file = TRY(ReadFile(path, std::max(kMaxFileBytes, model::DenseSize(tensor))));
  Result<Input> input = Decode(path, std::move(file), tensor, range);
  if (!input) return Fail(input.error().code, "{}: {}", path, input.error().reason);
  return input;
}

}  // namespace trinity::cli
