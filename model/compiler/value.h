// Tensors as the compiler holds them, and ways to move their elements about.
#pragma once

#include <memory>

#include "model/compiler/graph.h"
#include "model/compiler/program_builder.h"

namespace trinity::model {

// A dense tensor that fills one buffer.
struct Value {
  Address address;
  Dims shape;
  ElementType type = ElementType::kUint8;
  float scale = 0;
  int32_t zero_point = 0;

  // Where the value came from, for operators that can go to the source. If all of them do, the
  // instructions in between are dropped.
  std::shared_ptr<const Value> unpadded;   // a picture to which PAD added a border of zeros
  std::array<int64_t, 2> top_left{};       // its place in this one
  std::shared_ptr<const Value> quantized;  // what DEQUANTIZE made this from

  int64_t rank() const { return std::ssize(shape); }
  uint32_t elements() const { return Elements(shape); }
  uint32_t bytes() const { return elements() * SizeOf(type); }
  Coding coding() const { return {type == ElementType::kInt8 ? 1U : 0U, zero_point}; }
  Encoding encoding() const { return {coding(), coding().lowest(), coding().highest()}; }
};

// Elements of a buffer in some order. The strides and the offset count elements.
struct View {
  Dims shape;
  Dims strides;
  int64_t offset = 0;

  static View Dense(const Dims& shape);

  // Keeps `count` positions of an axis, from `first` in steps of `step`.
  View Sliced(size_t axis, int64_t first, int64_t count, int64_t step = 1) const;
  // Axis i of the result is axis order[i] of this view.
  View Permuted(const Dims& order) const;
};

// The model is at fault: an operator's operands do not agree, or we lack that form of it.
template <class... Args>
Failure Unfit(fmt::format_string<const Args&...> format, const Args&... args) {
  return Fail(ENOTSUP, format, args...);
}

// "1x224x224x3".
std::string ShapeText(const Dims& shape);

// Fails for a shape that is empty or too large for an instruction.
Status CheckShape(const Dims& shape, ElementType type);

// A new scratch buffer with the type and quantization of `like`.
Result<Value> NewValue(ProgramBuilder& builder, const Value& like, const Dims& shape);

// The views have the same shape, and lie inside their values.
Status EmitCopy(ProgramBuilder& builder, Opcode opcode, const Value& source, const View& from,
                const Value& target, const View& to);

// A new value that holds the view's elements in order.
Result<Value> Gather(ProgramBuilder& builder, Opcode opcode, const Value& source, const View& from);

// Sets every element to the first one of `filler`.
Status EmitFill(ProgramBuilder& builder, Opcode opcode, const Value& filler, const Value& target);

// A constant of one element that stands for zero in the type of `like`.
Result<Value> ZeroLike(ProgramBuilder& builder, const Value& like);

using ByteTable = std::array<uint8_t, 256>;
Status EmitLookup(ProgramBuilder& builder, Opcode opcode, const ByteTable& table,
                  const Value& source, const Value& target);

}  // namespace trinity::model
