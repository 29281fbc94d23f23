// Tensors as the compiler knows them.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "model/instruction.h"
#include "model/layer_table.h"

namespace trinity::model {

// The model is at fault: an operator's operands do not agree, or we lack that form of it.
template <class... Args>
Failure Unfit(fmt::format_string<const Args&...> format, const Args&... args) {
  return Fail(ENOTSUP, format, args...);
}

// The codes of the two faults that an operator can be seen to have whatever its shapes are.
inline constexpr int kNotQuantized = EDOM;  // full-integer quantization would cure it
inline constexpr int kNotKnown = ENOSYS;    // the operator, or one of its options

using Dims = std::vector<int64_t>;

inline constexpr size_t kMaxRank = 8;

// The product of sizes that are not negative; 2^40 stands for that and anything larger.
int64_t Elements(std::span<const int64_t> dims);

// "1x224x224x3".
std::string ShapeText(const Dims& shape);

enum class ElementType : uint8_t {
  kFloat32,
  kInt8,
  kUint8,
  kInt16,
  kInt32,
  kInt64,
  kBool,
  // No instruction takes the following.
  kInt4,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBfloat16,
  kFloat64,
  kComplex64,
  kComplex128,
  kString,
  kResource,
  kVariant,
  kUnknown,
};

// 0 for the types that no instruction takes.
int64_t SizeOf(ElementType type);
std::string NameOf(ElementType type);

// Fails for a shape that no instruction could address. A tensor may be empty.
Status CheckShape(const Dims& shape, ElementType type);

// The shape of a dense tensor, and what its elements stand for.
struct Form {
  Dims shape;
  ElementType type = ElementType::kUint8;
  float scale = 0;
  int32_t zero_point = 0;
  bool has_scale = false;  // it may be 0, for a tensor that the converter saw only zeros in

  int64_t rank() const { return std::ssize(shape); }
  uint32_t elements() const { return Elements(shape); }
  uint32_t bytes() const { return elements() * SizeOf(type); }

  bool is_float() const { return type == ElementType::kFloat32; }
  bool has_8_bits() const { return type == ElementType::kInt8 || type == ElementType::kUint8; }
  bool is_quantized() const { return has_scale && (has_8_bits() || type == ElementType::kInt16); }
  // Whether equal bytes stand for equal numbers in both.
  bool CodedLike(const Form& other) const {
    return type == other.type && scale == other.scale && zero_point == other.zero_point;
  }
  Form WithShape(Dims other) const {
    return {std::move(other), type, scale, zero_point, has_scale};
  }

  NumberType number_type() const;
  WideCoding wide_coding() const { return {number_type(), zero_point}; }
  // These two are for 8 bits.
  Coding coding() const { return {type == ElementType::kInt8 ? 1U : 0U, zero_point}; }
  Encoding encoding() const { return {coding(), coding().lowest(), coding().highest()}; }
};

struct Tensor {
  // Where the contents come from. It also says whether the shape can be trusted: the file has only
  // a placeholder for that of a computed tensor.
  enum class Source : uint8_t {
    kNone,  // nothing so far, and the shape is the file's
    kInput,
    kConstant,
    kComputed,
    kState,    // kept from run to run; `data`, if there is any, is how it starts
    kRefused,  // a refused operator or one behind it, and the shape is the file's
  };

  int32_t number = 0;  // what messages call it: its index in the graph as that was read
  std::string_view name;
  std::string_view signature_name;  // of an input or output, if the file has a signature
  Source source = Source::kNone;
  ElementType type = ElementType::kFloat32;
  Dims shape;
  uint32_t free_axes = 0;  // a bit for each axis whose size the file leaves open
  ByteView data;
  ByteView scales;       // float32: none, one, or one for each position along `scale_axis`
  ByteView zero_points;  // int64
  int32_t scale_axis = 0;
  const char* oddity = nullptr;                        // what makes it unusable, such as "sparse"
  std::shared_ptr<const LayerTable::Meaning> meaning;  // if the file says, of an input or output

  bool is_constant() const { return source == Source::kConstant; }
  size_t scale_count() const { return scales.size() / sizeof(float); }
  float scale(size_t index) const;  // 0 if there is none
  int64_t zero_point(size_t index) const;
  // An element of a constant of int16, int32 or int64.
  int64_t integer(size_t index) const;

  // Fails unless instructions can read or write such a tensor. `role` names it in errors.
  Result<Form> Describe(std::string_view role) const;
};

}  // namespace trinity::model
