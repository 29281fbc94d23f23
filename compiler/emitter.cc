#include "compiler/emitter.h"

namespace trinity::model {
namespace {

struct Loop {
  int64_t count;
  int64_t source_stride;
  int64_t target_stride;
};

// In bytes, outermost first. Axes that continue one another become one loop.
std::vector<Loop> LoopsOf(const View& from, const View& to, int64_t element_size) {
  std::vector<Loop> loops;
  const auto add = [&](Loop inner) {
    if (!loops.empty() && loops.back().source_stride == inner.count * inner.source_stride &&
        loops.back().target_stride == inner.count * inner.target_stride) {
      inner.count *= loops.back().count;
      loops.pop_back();
    }
    loops.push_back(inner);
  };
  for (size_t i = 0; i < from.shape.size(); ++i) {
    if (from.shape[i] == 1) continue;
    add({from.shape[i], from.strides[i] * element_size, to.strides[i] * element_size});
  }
  if (element_size > 1) add({element_size, 1, 1});
  return loops;
}

// `instruction` has the first element's addresses. Loops beyond those of one Copy are unrolled.
Status EmitLoops(ProgramBuilder& builder, std::span<const Loop> loops, Instruction instruction) {
  Copy copy;
  uint32_t& source = instruction.operands[kInput].offset;
  if (loops.size() > copy.axes.size()) {
    for (int64_t i = 0; i < loops[0].count; ++i) {
      TRY(EmitLoops(builder, loops.subspan(1), instruction));
      source += loops[0].source_stride;
      instruction.operands[kOutput].offset += loops[0].target_stride;
    }
    return {};
  }
  for (size_t i = copy.axes.size() - loops.size(); const Loop& loop : loops) {
    copy.axes[i++] = {static_cast<uint32_t>(loop.count), static_cast<int32_t>(loop.source_stride),
                      static_cast<uint32_t>(loop.target_stride)};
    source += (loop.count - 1) * std::min<int64_t>(loop.source_stride, 0);
  }
  instruction.operation = copy;
  return builder.Emit(instruction);
}

// A conversion from floats is named after what it gives.
Opcode LabelOf(Opcode opcode, const Form& input, const Form& output) {
  const bool quantizes = opcode == Opcode::kRescale && input.is_float();
  return OpcodeFor(opcode, (quantizes ? output : input).number_type());
}

}  // namespace

Status Emitter::Lower(const Node& node) {
  node_ = &node;
  builder_.SetLayer(node.layer);
  Status lowered = node.plan.emit(*this);
  builder_.SetLayer(std::nullopt);
  node_ = nullptr;
  // Tables are held until the file is written, and a tiny model can ask for a large one many times.
  constexpr uint64_t kMostTableBytes = 256 << 20;
  if (table_bytes_ > kMostTableBytes + graph_.file_bytes) {
    return Fail(EFBIG, "the model needs more than 256 MiB of tables");
  }
  return lowered;
}

Value Emitter::ValueOf(int32_t index) {
  if (const auto known = values_.find(index); known != values_.end()) return known->second;
  const Tensor& tensor = graph_.tensors[index];
  // Weights with a scale for each channel have no Form of their own.
  const Form form = tensor.Describe("").value_or(Form{tensor.shape, tensor.type});
  if (tensor.is_constant()) {
    const auto write = [data = tensor.data](const ByteSink& sink) { return sink(data); };
    return Bind(index, {form, builder_.NewConstant(form.bytes(), write)});
  }
  const bool is_state = tensor.source == Tensor::Source::kState;
  return Bind(
      index, {form, is_state ? builder_.NewState(form.bytes()) : builder_.NewBuffer(form.bytes())});
}

Value Emitter::Bind(int32_t tensor, const Value& value) { return values_[tensor] = value; }

Status Emitter::Define(const Value& contents, size_t output) {
  Value value = Output(output);
  if (contents.type != value.type) {
    return Unfit("it would turn {} into {}", NameOf(contents.type), NameOf(value.type));
  }
  if (contents.elements() != value.elements()) {
    return Unfit("the shape {} cannot become {}", ShapeText(contents.shape),
                 ShapeText(value.shape));
  }
  value.address = contents.address;
  Bind(node_->outputs[output], value);
  return {};
}

Result<Value> Emitter::NewValue(const Form& form) {
  TRY(CheckShape(form.shape, form.type));
  return Value{form, builder_.NewBuffer(form.bytes())};
}

Value Emitter::NewConstant(ByteView bytes, ElementType type) {
  const Form form{{std::ssize(bytes) / SizeOf(type)}, type};
  table_bytes_ += bytes.size();
  auto write = [copy = Bytes(bytes.begin(), bytes.end())](const ByteSink& sink) {
    return sink(copy);
  };
  return {form, builder_.NewConstant(bytes.size(), std::move(write))};
}

Value Emitter::NewWeights(const Operation& operation, ByteSource write) {
  const uint64_t bytes = CheckOperation(operation) ? SpansOf(operation)[kWeights] : 0;
  return {{}, builder_.NewConstant(bytes, std::move(write))};
}

Value Emitter::NewScalar(const Form& like, double stored) {
  return WithNumberType(like.number_type(), [&]<class T>(T) {
    const auto number = static_cast<T>(stored);
    return Value{like.WithShape({}), NewConstant(BytesOf(number)).address};
  });
}

Status Emitter::Emit(Opcode opcode, const Operation& operation, const Values& values) {
  return builder_.Emit({LabelOf(opcode, values.input, values.output),
                        operation,
                        {values.input.address, values.second.address, values.weights.address,
                         values.output.address}});
}

Status Emitter::Move(Opcode opcode, const Value& source, const View& from, const Value& target,
                     const View& to) {
  if (source.type != target.type) {
    return Unfit("it would turn {} into {}", NameOf(source.type), NameOf(target.type));
  }
  if (Elements(from.shape) == 0) return {};
  const int64_t size = SizeOf(source.type);
  Instruction first{LabelOf(opcode, source, target), {}, {source.address, {}, {}, target.address}};
  first.operands[kInput].offset += from.offset * size;
  first.operands[kOutput].offset += to.offset * size;
  return EmitLoops(builder_, LoopsOf(from, to, size), first);
}

Result<Value> Emitter::Gather(Opcode opcode, const Value& source, const View& from) {
  Value target = TRY(NewValue(source.WithShape(from.shape)));
  TRY(Move(opcode, source, from, target, View::Dense(from.shape)));
  return target;
}

Status Emitter::Fill(Opcode opcode, const Value& filler, const Value& target) {
  if (filler.elements() != 1) return Unfit("it fills with {} values", filler.elements());
  const Dims all{target.elements()};
  return Move(opcode, filler, {all, {0}}, target, View::Dense(all));
}

Result<Value> Emitter::Separate(const Value& value) {
  if (builder_.IsScratch(value.address)) return value;
  return Gather(Opcode::kReshape, value, View::Dense(value.shape));
}

Result<Spread> Emitter::SpreadOver(const Dims& shape, Value& input, int64_t item) {
  const Dims own = WithRank(input.shape, shape.size());
  // The axes from `first` to `last` are all that the input varies along.
  const auto varies = [](int64_t size) { return size != 1; };
  const auto first = std::ranges::find_if(own, varies) - own.begin();
  const auto last = std::max(first, own.rend() - std::find_if(own.rbegin(), own.rend(), varies));
  Dims from(own.begin() + first, own.begin() + last);
  Dims to(shape.begin() + first, shape.begin() + last);
  const Spread spread{static_cast<uint32_t>(Elements(to)),
                      static_cast<uint32_t>(Elements(std::span(shape).subspan(last)))};
  if (from != to) {
    from.push_back(item);
    to.push_back(item);
    const View view = View::Broadcast(from, to);
    const Value whole = TRY(NewValue(input.WithShape({Elements(to)})));
    TRY(Move(Opcode::kReshape, input, view, whole, View::Dense(to)));
    input = whole;
  }
  return spread;
}

Result<Value> Emitter::ReadState(size_t input) {
  const Value stored = Input(input);
  Value current = TRY(NewValue(stored));
  TRY(FlipFirstValue(Opcode::kReadState, input, stored, current));
  return current;
}

Status Emitter::WriteState(size_t input, const Value& contents) {
  return FlipFirstValue(Opcode::kWriteState, input, contents, Input(input));
}

// The segment holds a variable's exclusive or with its first value, so zeros are a fresh start.
Status Emitter::FlipFirstValue(Opcode opcode, size_t input, const Value& source,
                               const Value& target) {
  const Tensor& variable = graph_.tensors[node_->inputs[input]];
  const Value form = Input(input);
  if (form.bytes() == 0) return {};
  // TensorFlow Lite starts a variable of int8 at its zero point, and any other at 0.
  const auto plain = static_cast<std::byte>(form.type == ElementType::kInt8 ? form.zero_point : 0);
  ByteView first = variable.data.empty() ? BytesOf(plain) : variable.data;
  if (std::ranges::adjacent_find(first, std::not_equal_to()) == first.end()) first = first.first(1);
  const Value pattern = NewConstant(first);
  const PlainBinary flip{.kind = Pairing::kExclusiveOr,
                         .type = NumberType::kUint8,
                         .count = form.bytes(),
                         .first = {form.bytes()},
                         .second = {pattern.bytes()}};
  return Emit(opcode, flip, {.input = source, .second = pattern, .output = target});
}

}  // namespace trinity::model
