// How shapes are written in listings and messages.
#pragma once

#include <fmt/format.h>

#include <span>
#include <string>

namespace trinity::toolkit {

// "1x224x224x3".
inline std::string ShapeText(std::span<const uint32_t> shape) {
  std::string text;
  for (const uint32_t extent : shape) text += fmt::format("{}{}", text.empty() ? "" : "x", extent);
  return text;
}

}  // namespace trinity::toolkit
