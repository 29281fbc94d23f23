#include "toolkit/input_picture.h"

#include <stb_image_resize.h>

#include <algorithm>
#include <limits>

#include "toolkit/shape_text.h"

namespace trinity::toolkit {
namespace {

constexpr uint32_t kMaxSide = 1 << 15;

// How a tensor holds a picture.
struct Frame {
  PictureSize size;
  size_t channels;
  bool has_planes;  // each channel whole, one after another, as in models from PyTorch
};

Result<Frame> FrameOf(const ModelEdge& input) {
  const auto [batch, first, second, last] = input.tensor.dims;
  const auto size = [](uint32_t height, uint32_t width) {
    return PictureSize{static_cast<int>(width), static_cast<int>(height)};
  };
  if (std::max({first, second, last}) <= kMaxSide) {
    if (IsChannelCount(last)) return Frame{size(first, second), last, false};
    if (IsChannelCount(first) && second > 1) return Frame{size(second, last), first, true};
  }
  return Fail(EINVAL,
              "a picture needs an input of 1xHxWxC or 1xCxHxW with 1, 3 or 4 channels, but this "
              "one is {}; give a raw tensor or a .npy file",
              ShapeText(input.source.shape));
}

// Drops the alpha that follows each pixel, in place. Under transparency there is often only black,
// so the picture goes on white, as viewers show it.
template <class Sample>
void FlattenOnWhite(std::vector<Sample>& samples, size_t channels) {
  constexpr uint64_t kWhite = std::numeric_limits<Sample>::max();
  const size_t count = samples.size() / (channels + 1);
  for (size_t i = 0; i < count; ++i) {
    const Sample* pixel = &samples[i * (channels + 1)];
    const uint64_t alpha = pixel[channels];
    for (size_t c = 0; c < channels; ++c) {
      samples[(i * channels) + c] =
          kWhite - ((((kWhite - pixel[c]) * alpha) + (kWhite / 2)) / kWhite);
    }
  }
  samples.resize(count * channels);
}

bool Resize(const uint8_t* from, PictureSize size, uint8_t* to, PictureSize wanted, int channels) {
  return stbir_resize_uint8(from, size.width, size.height, 0, to, wanted.width, wanted.height, 0,
                            channels) != 0;
}

bool Resize(const uint16_t* from, PictureSize size, uint16_t* to, PictureSize wanted,
            int channels) {
  return stbir_resize_uint16_generic(from, size.width, size.height, 0, to, wanted.width,
                                     wanted.height, 0, channels, STBIR_ALPHA_CHANNEL_NONE, 0,
                                     STBIR_EDGE_CLAMP, STBIR_FILTER_DEFAULT,
                                     STBIR_COLORSPACE_LINEAR, nullptr) != 0;
}

// Turns the picture upright, and lays it out as the frame says. `size` is that before the turn.
template <class Sample>
std::vector<Sample> Arrange(const std::vector<Sample>& stored, PictureSize size, Orientation turn,
                            const Frame& frame) {
  std::vector<Sample> arranged(stored.size());
  const size_t width = size.width;
  const size_t height = size.height;
  const size_t pixel_step = frame.has_planes ? 1 : frame.channels;
  const size_t channel_step = frame.has_planes ? size.pixels() : 1;
  const Sample* from = stored.data();
  for (size_t y = 0; y < height; ++y) {
    for (size_t x = 0; x < width; ++x) {
      const size_t to_x = turn.mirror_x ? width - 1 - x : x;
      const size_t to_y = turn.mirror_y ? height - 1 - y : y;
      const size_t to = turn.transposed ? (to_x * height) + to_y : (to_y * width) + to_x;
      for (size_t c = 0; c < frame.channels; ++c) {
        arranged[(to * pixel_step) + (c * channel_step)] = *from++;
      }
    }
  }
  return arranged;
}

template <class Sample>
Result<Input> ToInput(std::span<const Sample> samples, const Frame& frame, const ModelEdge& input,
                      const PixelRange& given) {
  const PixelScale scale = TRY(ChoosePixelScale(input, given));
  const PixelRange& range = scale.range;
  if (range.size() != 1 && range.size() != frame.channels) {
    return Fail(EINVAL, "the pixel range has {} pairs, but the input has {} channel(s)",
                range.size(), frame.channels);
  }
  if (scale.origin == PixelScale::Origin::kInputType) {
    const uint32_t width = model::ElementSize(input.tensor.type);
    if (sizeof(Sample) == 1 && width == 1) {
      const ByteView bytes = std::as_bytes(samples);
      return Input{{bytes.begin(), bytes.end()}, {DATA_LAYOUT_NHWC, DATA_TYPE_QASYMM8}, scale};
    }
    if (sizeof(Sample) == 2 && width > 1 && input.tensor.scale <= 0) {
      return Fail(kNeedsPixelRange, "it has 16 bits, so white may be 255 or 65535 for this input");
    }
  }
  Bytes reals(samples.size() * sizeof(float));
  const size_t run = frame.has_planes ? frame.size.pixels() : 1;
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto [black, white] = range[i / run % range.size()];
    const double brightness = samples[i] / double{std::numeric_limits<Sample>::max()};
    const auto real = static_cast<float>(black + ((white - black) * brightness));
    std::ranges::copy(BytesOf(real), &reals[i * sizeof real]);
  }
  return Input{std::move(reals), {DATA_LAYOUT_NHWC, DATA_TYPE_FLOAT32}, scale};
}

template <class Sample>
Result<std::vector<Sample>> FitToFrame(std::vector<Sample> samples, const Picture& picture,
                                       const Frame& frame) {
  if (frame.channels != 4) FlattenOnWhite(samples, frame.channels);
  PictureSize size = frame.size;
  if (picture.orientation.transposed) std::swap(size.width, size.height);
  if (picture.size != size) {
    std::vector<Sample> resized(size.pixels() * frame.channels);
    if (!Resize(samples.data(), picture.size, resized.data(), size,
                static_cast<int>(frame.channels))) {
      return Fail(ENOMEM, "there is not enough memory to resize it");
    }
    samples = std::move(resized);
  }
  return Arrange(samples, size, picture.orientation, frame);
}

}  // namespace

Result<Input> DecodePicture(ByteView file, const ModelEdge& input, const PixelRange& range) {
  const Frame frame = TRY(FrameOf(input));
  if (input.tensor.dims[0] != 1) {
    return Fail(EINVAL, "it is one picture, but the input is a batch of {}; give a .npy file",
                ShapeText(input.source.shape));
  }
  Picture picture = TRY(ReadPicture(file, /*grey=*/frame.channels == 1));
  return std::visit(
      [&]<class Sample>(std::vector<Sample>& samples) -> Result<Input> {
        const std::vector<Sample> fitted = TRY(FitToFrame(std::move(samples), picture, frame));
        return ToInput<Sample>(fitted, frame, input, range);
      },
      picture.samples);
}

Result<Input> DecodePixelArray(ByteView pixels, data_layout layout, const ModelEdge& input,
                               const PixelRange& range) {
  Frame frame = TRY(FrameOf(input));
  if (layout == DATA_LAYOUT_NCHW && frame.has_planes) {
    return Fail(EINVAL, "its shape is not that of the input, {}", ShapeText(input.source.shape));
  }
  frame.has_planes |= layout == DATA_LAYOUT_NCHW;
  const std::span samples(reinterpret_cast<const uint8_t*>(pixels.data()), pixels.size());
  Input decoded = TRY(ToInput(samples, frame, input, range));
  decoded.format.layout = layout;
  return decoded;
}

}  // namespace trinity::toolkit
