#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.h"

namespace trinity {

// What a file is by its first bytes, such as "a WebP picture", for the message that refuses it. It
// knows the formats that people mistake for a model, an input or a list of labels.
std::optional<std::string_view> FormatOf(ByteView file);

}  // namespace trinity
