// Turns planned nodes into instructions. It knows which buffer holds each tensor.
#pragma once

#include <unordered_map>

#include "compiler/graph.h"
#include "compiler/program_builder.h"
#include "compiler/view.h"

namespace trinity::model {

// A dense tensor that fills one buffer.
struct Value : Form {
  Address address;
};

class Emitter {
 public:
  // An instruction's operands. It ignores those that it does not have.
  struct Values {
    Value input;
    Value second;
    Value weights;
    Value output;
  };

  Emitter(const Graph& graph, ProgramBuilder& builder) : graph_(graph), builder_(builder) {}

  // Calls the node's Plan::emit.
  Status Lower(const Node& node);
  // A tensor gets a buffer when it is first asked for, unless it has been bound to one.
  Value ValueOf(int32_t index);
  Value Bind(int32_t tensor, const Value& value);

  // These are about the node that is being lowered.
  Value Input(size_t input) { return ValueOf(node_->inputs[input]); }
  Value Output(size_t output = 0) { return ValueOf(node_->outputs[output]); }
  // Lets an output be the buffer of `contents`, which may have another shape.
  Status Define(const Value& contents, size_t output = 0);
  // A copy of an input that is a variable, and the way to change it for this run and the next.
  Result<Value> ReadState(size_t input);
  Status WriteState(size_t input, const Value& contents);

  Result<Value> NewValue(const Form& form);
  // A list, for which `bytes` is copied.
  Value NewConstant(ByteView bytes, ElementType type = ElementType::kUint8);
  // One element, in the type of `like`.
  Value NewScalar(const Form& like, double stored);
  // The weights of `operation`, which are made only as the file is written.
  Value NewWeights(const Operation& operation, ByteSource write);

  // `opcode` is the form for 8 bits, here and below.
  Status Emit(Opcode opcode, const Operation& operation, const Values& values);
  // The views have the same shape, and lie inside their values.
  Status Move(Opcode opcode, const Value& source, const View& from, const Value& target,
              const View& to);
  // A new value that holds the view's elements in order.
  Result<Value> Gather(Opcode opcode, const Value& source, const View& from);
  Status Fill(Opcode opcode, const Value& filler, const Value& target);
  // `value` in a scratch buffer: a copy, if it is an input, a constant or already an output.
  Result<Value> Separate(const Value& value);

  // How an instruction broadcasts `input` to `shape`. If no Spread can, `input` is first replaced
  // by a copy that is broadcast far enough. Each place in its shape holds `item` elements.
  Result<Spread> SpreadOver(const Dims& shape, Value& input, int64_t item = 1);

 private:
  Status FlipFirstValue(Opcode opcode, size_t input, const Value& source, const Value& target);

  const Graph& graph_;
  ProgramBuilder& builder_;
  std::unordered_map<int32_t, Value> values_;
  const Node* node_ = nullptr;
  uint64_t table_bytes_ = 0;  // that NewConstant has copied
};

}  // namespace trinity::model
