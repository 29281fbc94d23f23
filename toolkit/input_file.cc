#include "toolkit/input_file.h"

#include <algorithm>
#include <cmath>

#include "base/file.h"
#include "base/file_format.h"
#include "base/text.h"
#include "toolkit/shape_text.h"

namespace trinity::toolkit {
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
  const Kind by_signature = KindBySignature(AsText(file));
  if (by_signature != Kind::kRaw) {
    kind = by_signature;
  } else if (const auto format = FormatOf(file)) {
    return Fail(EINVAL, "it is {}; give a PNG or JPEG picture, a .npy file or a raw tensor",
                *format);
  }
  if (kind == Kind::kNpy) return DecodeNpy(file, tensor);
  if (kind == Kind::kPicture) return DecodePicture(file, tensor, range);
  return Fail(EINVAL,
              "it has {} bytes, but the input is {} of {}, which takes {}; give a raw tensor of "
              "that size, a .npy file, or a PNG or JPEG picture",
              file.size(), ShapeText(tensor.dims), model::TypeName(tensor.type),
              model::DenseSize(tensor));
}

}  // namespace

std::string WarnOfSaturation(ByteView elements, data_type type, const model::TensorInfo& tensor) {
  const bool real = type == DATA_TYPE_FLOAT32 || type == DATA_TYPE_FLOAT64;
  const uint32_t width = model::ElementSize(tensor.type);
  if (!real || width > 2 || tensor.scale <= 0) return "";
  const double step = tensor.scale;
  const double values = width == 1 ? 256 : 65536;
  const bool is_signed = tensor.type == DATA_TYPE_INT8 || tensor.type == DATA_TYPE_INT16 ||
                         tensor.type == DATA_TYPE_QSYMM16;
  const double lowest = step * ((is_signed ? -values / 2 : 0) - tensor.zero_point);
  const double highest = lowest + ((values - 1) * step);
  // A value at the very end of the range may round past it.
  const double slack = (highest - lowest) * 2 / 255;
  uint64_t outside = 0;
  const size_t real_width = model::ElementSize(type);
  for (ByteView rest = elements; !rest.empty(); rest = rest.subspan(real_width)) {
    const double value = type == DATA_TYPE_FLOAT32 ? Load<float>(rest) : Load<double>(rest);
    if (std::isnan(value) || value < lowest - slack || value > highest + slack) ++outside;
  }
  const uint64_t percent = 100 * outside / model::ElementCount(tensor);
  if (percent < 10) return "";
  return fmt::format("{}% of its values lie outside the input's range of {:.4g} to {:.4g}", percent,
                     lowest, highest);
}

Result<Input> ReadInput(const std::string& path, const model::TensorInfo& tensor,
                        const std::optional<PixelRange>& range) {
  Bytes file = TRY(ReadFile(path, std::max(kMaxFileBytes, model::DenseSize(tensor))));
  Result<Input> input = Decode(path, std::move(file), tensor, range);
  if (!input) return Fail(input.error().code, "{}: {}", path, input.error().reason);
  input->warning = WarnOfSaturation(input->bytes, input->format.type, tensor);
  return input;
}

}  // namespace trinity::toolkit
