// Conversion of a tensor's elements from one type to another.
#pragma once

#include <typedef.h>

#include <utility>

#include "base/bytes.h"

namespace trinity::host {

// An element stands for the real number scale * (element - zero_point).
struct Encoding {
  data_type type;
  float scale = 1;
  int32_t zero_point = 0;
};

bool IsInteger(data_type type);

// DATA_TYPE_UINT8 for QASYMM8, DATA_TYPE_INT16 for QSYMM16, and otherwise `type`.
data_type PlainType(data_type type);

// The lowest and the highest real number.
std::pair<double, double> RangeOf(const Encoding& encoding);

// How many of the elements are not real numbers from `lowest` to `highest`.
uint64_t CountOutside(const Encoding& encoding, ByteView elements, double lowest, double highest);

// Whether the range of `outer` includes that of `inner`.
bool Holds(const Encoding& outer, const Encoding& inner);

// Keeps each real number as nearly as `to` can. Integers round to nearest with ties away from
// zero, as TFLite's QUANTIZE does, and saturate. The views hold equal numbers of elements.
void ConvertElements(const Encoding& from, ByteView source, const Encoding& to,
                     MutableByteView target);

}  // namespace trinity::host
