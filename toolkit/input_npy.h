// NumPy's format: a signature, a version, a Python dictionary that describes the array, and its
// data.
#pragma once

#include "toolkit/input_file.h"

namespace trinity::toolkit {

struct NpyHeader {
  std::string dtype;  // such as "<f4"
  std::vector<uint32_t> shape;
  bool is_in_fortran_order = false;
  uint64_t data_offset = 0;
};

// `file` need not go on past the header.
Result<NpyHeader> ParseNpyHeader(ByteView file);

// An array of the tensor's own type is taken as it is, and one of floats as real values. With a
// `range`, one of uint8 holds pixels.
Result<Input> DecodeArray(const NpyHeader& header, ByteView data, const ModelEdge& input,
                          const PixelRange& range);

}  // namespace trinity::toolkit
