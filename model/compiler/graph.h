// A .tflite model as plain data. Its indices are in range and its constants have their full size;
// whether its operators make sense is not yet known. It points into the file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity::model {

using Dims = std::vector<int64_t>;

inline constexpr size_t kMaxRank = 8;

// The product of sizes that are not negative; 2^40 stands for that and anything larger.
int64_t Elements(std::span<const int64_t> dims);

// The numbers are the file's.
enum class ElementType : int8_t { kFloat32 = 0, kInt32 = 2, kUint8 = 3, kInt64 = 4, kInt8 = 9 };
enum class Activation : int8_t { kNone, kRelu, kReluMinus1To1, kRelu6 };

// 0 for the types that have no enumerator above.
int64_t SizeOf(ElementType type);
std::string NameOf(ElementType type);

struct Tensor {
  std::string_view name;
  ElementType type = ElementType::kFloat32;
  Dims shape;
  ByteView data;         // empty unless the tensor is constant
  ByteView scales;       // float32: none, one, or one for each position along `scale_axis`
  ByteView zero_points;  // int64
  int32_t scale_axis = 0;
  const char* oddity = nullptr;  // what makes it unusable, such as "sparse"

  size_t scale_count() const { return scales.size() / sizeof(float); }
  float scale(size_t index) const;  // 0 if there is none
  int64_t zero_point(size_t index) const;
};

// The options of all operators. Each uses a few.
struct Options {
  struct Axis {
    int64_t stride = 0;
    int64_t dilation = 1;
    int64_t taps = 0;
  };
  struct SliceMasks {
    uint32_t begin, end, ellipsis, new_axis, shrink;
    bool end_is_offset;
  };

  Activation activation = Activation::kNone;
  bool same_padding = true;
  Axis rows;
  Axis columns;
  int64_t axis = 0;
  int64_t block = 0;
  Dims list;         // a new shape, or the axes to squeeze
  float factor = 0;  // softmax's beta, or a leaky slope
  SliceMasks masks{};
  bool keep_dims = false;
  bool shuffled_weights = false;
  bool align_corners = false;
  bool half_pixel_centers = false;
  bool repeats_edge = false;
};

struct Operator {
  std::string name;             // such as CONV_2D; safe to print
  std::vector<int32_t> inputs;  // -1 for an omitted one
  std::vector<int32_t> outputs;
  Options options;
};

struct Graph {
  std::vector<Tensor> tensors;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<Operator> operators;  // in execution order
};

// `file` must be aligned to 8 bytes, as allocated memory is.
Result<Graph> ReadGraph(ByteView file);

}  // namespace trinity::model
