// A model's file as triv2/_source.py passes it, and the words in which Python's users hear of it.
#pragma once

#include "compiler/compiler.h"
#include "toolkit/pixel_range.h"

namespace trinity::python {

struct Source {
  Result<Bytes> Read() const;
  model::CompileOptions Options() const;

  const char* path;
  const std::byte* contents;  // null if the file is large, and is to be read from `fd`
  size_t size;
  int fd;
  const char* input_shapes;  // JSON
  const char* signature;
  const char* const* outputs;
  const char* const* inputs;
  const char* name;
};

// The toolkit::Spelling of `triv2.load`.
std::string AsKeyword(const model::Remedy& remedy);

// Takes pairs as JSON.
toolkit::PixelRange ParsePixelRange(const char* text);

// Names the keyword, if that is what the error calls for.
Failure AskingForPixelRange(const Error& error);

}  // namespace trinity::python
