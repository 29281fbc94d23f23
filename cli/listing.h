// How shapes and layers are written in listings and messages.
#pragma once

#include <fmt/core.h>

#include <span>

#include "base/text.h"

namespace trinity::cli {

// "1x224x224x3".
inline std::string ShapeText(std::span<const uint32_t> shape) {
  std::string text;
  for (const uint32_t extent : shape) text += fmt::format("{}{}", text.empty() ? "" : "x", extent);
  return text;
}

// TensorFlow's converter joins the names of all the nodes that it fused; the first is enough.
inline std::string LayerText(std::string_view name) {
  return Printable(name.substr(0, name.find(';')));
}

}  // namespace trinity::cli
