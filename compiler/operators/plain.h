// Arithmetic on numbers as they are stored: floats, integers without a scale, and truth values.
#pragma once

#include "compiler/operator.h"
#include "compiler/operators/quantization.h"

namespace trinity::model {

// Combines two values of one type, each of which is broadcast to the shape of `output`.
inline Status EmitPlain(Emitter& out, Opcode opcode, Pairing kind, Value first, Value second,
                        const Value& output, Limits limits = {}) {
  const PlainBinary operation{.kind = kind,
                              .type = first.number_type(),
                              .count = output.elements(),
                              .first = TRY(out.SpreadOver(output.shape, first)),
                              .second = TRY(out.SpreadOver(output.shape, second)),
                              .low = limits.low,
                              .high = limits.high};
  return out.Emit(opcode, operation, {.input = first, .second = second, .output = output});
}

// The output is input 0, combined with a number.
inline Plan PairedWith(Opcode opcode, Pairing kind, const Form& input, double number,
                       Limits limits = {}) {
  auto emit = [=](Emitter& out) {
    return EmitPlain(out, opcode, kind, out.Input(0), out.NewScalar(input, number), out.Output(),
                     limits);
  };
  return {{input.shape}, std::move(emit), Plan::Kind::kPointwise};
}

// Whether the type is one that plain arithmetic is defined for.
inline bool IsPlainNumber(const Form& form) {
  return form.is_float() || form.type == ElementType::kInt32 || form.type == ElementType::kInt64;
}

}  // namespace trinity::model
