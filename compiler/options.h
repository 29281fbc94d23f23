// What a node says besides its operands. compiler/operator_kind.h names each operator's struct.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "compiler/tensor.h"

namespace trinity::model {

// Applied to an operator's result.
enum class Activation : uint8_t { kNone, kRelu, kReluMinus1To1, kRelu6, kTanh };

enum class Padding : uint8_t {
  kSame,   // as much as gives one result for each stride
  kValid,  // none
};

struct RowsAndColumns {
  int32_t rows = 1;
  int32_t columns = 1;

  bool operator==(const RowsAndColumns&) const = default;
};

// For an operator that takes none, or to leave all of its options at their defaults.
struct NoOptions {};

// The compiler does not know the operator, or one of its options. Both texts are safe to print.
struct UnknownOptions {
  std::string name = "unknown";  // the operator's, such as SCATTER_ND
  std::string reason = "the device has no such operator";
};

struct ArithmeticOptions {
  Activation activation = Activation::kNone;
  // In a sum or difference of int16 whose scales are all powers of two, only the finer input is
  // rescaled, by a shift.
  bool shifts_powers_of_two = false;
};

struct AxisOptions {
  int32_t axis = 0;  // a negative one counts from the end, here and below
};

struct BatchMatMulOptions {
  bool transposes_first = false;
  bool transposes_second = false;
};

struct BlockOptions {
  int32_t size = 1;
};

struct ConvolutionOptions {
  Padding padding = Padding::kValid;
  RowsAndColumns stride;
  RowsAndColumns dilation;
  Activation activation = Activation::kNone;
  std::optional<ElementType> bias_type;  // decides the width of the sums if there is no bias
};

struct CumsumOptions {
  bool exclusive = false;
  bool backwards = false;
};

struct DetectionOptions {
  uint32_t classes = 1;
  uint32_t max_detections = 1;
  uint32_t classes_per_detection = 1;
  bool suppresses_by_class = false;  // or else boxes compete by their best scores
  uint32_t detections_per_class = 100;
  float least_score = 0;
  float most_overlap = 1;                     // intersection over union
  std::array<float, 4> divisors{1, 1, 1, 1};  // of y, x, height and width
};

struct FullyConnectedOptions {
  Activation activation = Activation::kNone;
  bool keeps_axes = false;               // or else the output is a matrix
  std::optional<ElementType> bias_type;  // as for a convolution
};

struct GatherOptions {
  int32_t axis = 0;
  int32_t batch_axes = 0;
};

struct GeluOptions {
  bool approximate = false;
};

struct LeakyReluOptions {
  float slope = 0;
};

// x * (bias + alpha * sum)^-beta, where the sum is that of the squares in a window of channels.
struct LocalResponseOptions {
  int64_t before = 0;  // the window of channel c runs from c - before
  int64_t beyond = 1;  // up to, and without, c + beyond
  float bias = 1;
  float alpha = 1;
  float beta = 0.5F;
};

struct LstmOptions {
  Activation activation = Activation::kTanh;
  float cell_clip = 0;  // 0 is none, here and below
  float projection_clip = 0;
  bool time_major = false;
};

struct MirrorPadOptions {
  bool repeats_edge = false;
};

struct NormOptions {
  float epsilon = 0;  // added to the variance or the mean square, in real units
  Activation activation = Activation::kNone;
};

struct PoolOptions {
  RowsAndColumns window;
  Padding padding = Padding::kValid;
  RowsAndColumns stride;
  Activation activation = Activation::kNone;
};

struct ReductionOptions {
  bool keeps_axes = false;
};

struct ReshapeOptions {
  std::optional<Dims> shape;  // for a node that has no list of sizes as its second input
};

struct ResizeOptions {
  bool align_corners = false;
  bool half_pixel_centers = false;
};

struct SoftmaxOptions {
  float beta = 1;
};

struct SqueezeOptions {
  Dims axes;  // none stands for all that have the size 1
};

// Each mask has a bit for each entry of the slice.
struct StridedSliceOptions {
  uint32_t begin_mask = 0;
  uint32_t end_mask = 0;
  uint32_t ellipsis_mask = 0;
  uint32_t new_axis_mask = 0;
  uint32_t shrink_mask = 0;
  bool end_is_offset = false;
};

struct SvdfOptions {
  int32_t rank = 1;
  Activation activation = Activation::kRelu;
};

// Handles that agree in both texts stand for one variable.
struct VariableOptions {
  std::string_view container;
  std::string_view name;
};

using Options =
    std::variant<NoOptions, UnknownOptions, ArithmeticOptions, AxisOptions, BatchMatMulOptions,
                 BlockOptions, ConvolutionOptions, CumsumOptions, DetectionOptions,
                 FullyConnectedOptions, GatherOptions, GeluOptions, LeakyReluOptions,
                 LocalResponseOptions, LstmOptions, MirrorPadOptions, NormOptions, PoolOptions,
                 ReductionOptions, ReshapeOptions, ResizeOptions, SoftmaxOptions, SqueezeOptions,
                 StridedSliceOptions, SvdfOptions, VariableOptions>;

}  // namespace trinity::model
