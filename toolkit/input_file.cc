#include "toolkit/input_file.h"

#include <algorithm>
#include <cmath>

#include "base/file.h"
#include "base/file_format.h"
#include "base/text.h"
#include "host/conversion.h"
#include "toolkit/input_npy.h"
#include "toolkit/input_picture.h"
#include "toolkit/shape_text.h"

namespace trinity::toolkit {
namespace {

// As much as the largest tensor has.
constexpr uint64_t kMaxFileBytes = uint64_t{1} << 31;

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

// A raw tensor may start with any bytes, so its size counts for more than a signature.
Result<Kind> KindOf(const InputFile& file, bool has_raw_size) {
  const Kind by_name = KindByName(file.path);
  if (by_name == Kind::kRaw && has_raw_size) return by_name;
  const Kind by_signature = KindBySignature(AsText(file.bytes));
  if (by_signature != Kind::kRaw) return by_signature;
  if (const auto format = FormatOf(file.bytes)) {
    return Fail(EINVAL, "it is {}; give a PNG or JPEG picture, a .npy file or a raw tensor",
                *format);
  }
  return by_name;
}

Result<Input> Decode(InputFile& file, const ModelEdge& input, const PixelRange& range) {
  const model::TensorInfo& tensor = input.tensor;
  const bool has_raw_size = file.bytes.size() == model::DenseSize(tensor);
  const Kind kind = TRY(KindOf(file, has_raw_size));
  if (kind == Kind::kPicture) return DecodePicture(file.bytes, input, range);
  if (kind == Kind::kNpy) {
    const NpyHeader header = TRY(ParseNpyHeader(file.bytes));
    return DecodeArray(header, ByteView(file.bytes).subspan(header.data_offset), input, range);
  }
  if (!has_raw_size) {
    return Fail(EINVAL,
                "it has {} bytes, but the input is {} of {}, which takes {}; give a raw tensor of "
                "that size, a .npy file, or a PNG or JPEG picture",
                file.bytes.size(), ShapeText(input.source.shape), model::TypeName(tensor.type),
                model::DenseSize(tensor));
  }
  const data_layout dense = tensor.layout == DATA_LAYOUT_NCHW ? tensor.layout : DATA_LAYOUT_NHWC;
  return Input{std::move(file.bytes), {dense, DATA_TYPE_MODEL}};
}

using Sizes = std::vector<int64_t>;

// A picture has no say in the batch, which is then 1.
std::optional<Sizes> ShapeOfPicture(Sizes sizes, PictureSize picture) {
  const size_t rank = sizes.size();
  if (rank < 2) return std::nullopt;
  const auto is_channels = [&](size_t axis) { return IsChannelCount(sizes[axis]); };
  const size_t height = rank >= 3 && is_channels(rank - 1) ? rank - 3 : rank - 2;
  // With an open last axis, that is the width only if the channels come first or are left out.
  if (rank >= 4 && height == rank - 2 && !is_channels(rank - 3)) return std::nullopt;
  if (sizes[height] < 0) sizes[height] = picture.height;
  if (sizes[height + 1] < 0) sizes[height + 1] = picture.width;
  std::ranges::replace(sizes, -1, 1);
  return sizes;
}

// The array may leave out the batch, or any axis that the model fixes at 1.
std::optional<Sizes> ShapeOfArray(Sizes sizes, std::vector<uint32_t> array) {
  for (size_t axis = 0; axis < sizes.size() && array.size() < sizes.size(); ++axis) {
    if (sizes[axis] == 1 || (axis == 0 && sizes[axis] < 0)) {
      array.insert(array.begin() + static_cast<ptrdiff_t>(std::min(axis, array.size())), 1);
    }
  }
  if (array.size() != sizes.size()) return std::nullopt;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] < 0) sizes[axis] = array[axis];
    if (sizes[axis] != array[axis]) return std::nullopt;
  }
  return sizes;
}

// The length of a raw tensor settles one size besides the batch, which is then 1.
std::optional<Sizes> ShapeOfRawTensor(Sizes sizes, uint64_t element_bytes, uint64_t file_bytes) {
  if (sizes[0] < 0 && sizes.size() > 1) sizes[0] = 1;
  if (std::ranges::count(sizes, -1) > 1) return std::nullopt;
  const auto open = std::ranges::find(sizes, -1);
  if (open == sizes.end()) return std::nullopt;
  uint64_t rest = file_bytes / element_bytes;
  for (const int64_t size : sizes) rest /= std::max<int64_t>(size, 1);
  *open = std::max<int64_t>(static_cast<int64_t>(rest), 1);
  return sizes;
}

Result<std::optional<Sizes>> ShapeOf(const InputFile& file, const OpenShape& open) {
  if (std::ranges::count(open.sizes, -1) == 0) return open.sizes;
  const Result<Kind> kind = KindOf(file, /*has_raw_size=*/false);
  if (kind == Kind::kPicture) return ShapeOfPicture(open.sizes, TRY(UprightSizeOf(file.bytes)));
  if (kind == Kind::kNpy) return ShapeOfArray(open.sizes, TRY(ParseNpyHeader(file.bytes)).shape);
  TRY(kind);
  return ShapeOfRawTensor(open.sizes, open.element_bytes, file.bytes.size());
}

}  // namespace

Result<InputFile> InputFile::Read(const std::string& path) {
  Bytes bytes = TRY(ReadFile(path, kMaxFileBytes));
  return InputFile{path, std::move(bytes)};
}

Result<Input> DecodeInput(InputFile file, const ModelEdge& input, const PixelRange& range) {
  Result<Input> decoded = Decode(file, input, range);
  if (!decoded) return Fail(decoded.error().code, "{}: {}", file.path, decoded.error().reason);
  decoded->warning = host::DescribeSaturation(decoded->bytes, decoded->format.type, input.tensor);
  return decoded;
}

Result<std::optional<Sizes>> ShapeFromFile(const InputFile& file, const OpenShape& open) {
  Result<std::optional<Sizes>> shape = ShapeOf(file, open);
  if (!shape) return Fail(shape.error().code, "{}: {}", file.path, shape.error().reason);
  return shape;
}

Result<Bytes> StoredValues(const Input& input, const model::TensorInfo& tensor) {
  model::TensorInfo dense = tensor;
  dense.layout = DATA_LAYOUT_NHWC;
  Bytes stored(model::DenseSize(dense));
  TRY(host::Conversion::Create(dense, input.format)).ToModel(input.bytes, stored);
  return stored;
}

}  // namespace trinity::toolkit
