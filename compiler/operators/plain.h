// Arithmetic on numbers as they are stored: floats, integers without a scale, and truth values.
#pragma once

#include <cfloat>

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

// Without an activation, the reference's arithmetic and pools still keep floats finite.
inline Limits Finite(Limits limits) {
  return {std::max(limits.low, -FLT_MAX), std::min(limits.high, FLT_MAX)};
}

// The reference starts its search for the highest float at the lowest finite one, and passes over
// NaN. This gives a copy of `floats` in which that number replaces NaN and all below it. The search
// for the lowest float is the mirror image.
inline Result<Value> ForExtremeSearch(Emitter& out, Opcode opcode, const Value& floats,
                                      bool highest) {
  Value copy = TRY(out.NewValue(floats));
  TRY(EmitPlain(out, opcode, highest ? Pairing::kMaximum : Pairing::kMinimum, floats,
                out.NewScalar(floats, highest ? -FLT_MAX : FLT_MAX), copy));
  return copy;
}

// Whether the type is one that plain arithmetic is defined for.
inline bool IsPlainNumber(const Form& form) {
  return form.is_float() || form.type == ElementType::kInt32 || form.type == ElementType::kInt64;
}

}  // namespace trinity::model
