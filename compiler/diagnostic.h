// The compiler's errors and warnings. They name no flag or keyword: one that a setting would cure
// carries a remedy, which each caller puts into its own users' words.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"

namespace trinity::model {

// A member of CompileOptions that users can set.
enum class Setting : uint8_t { kInputShapes, kSignature, kOutputs, kEdgeTypes };

// It reads as the action, the word "with", and the setting with its values.
struct Remedy {
  std::string action;  // "choose one"
  Setting setting;
  std::vector<std::string> values;  // none if the user has to choose
};

// All its texts are safe to print. The text may have several lines.
struct Diagnostic {
  std::string text;
  std::optional<Remedy> remedy;
};

struct CompileError : Diagnostic {
  // Not explicit, so that TRY can pass on a plain error. The reverse would lose the remedy.
  CompileError(Error error) : Diagnostic{std::move(error.reason)}, code(error.code) {}

  int code;                       // an errno
  std::vector<Diagnostic> notes;  // warnings that may explain it
};

template <class T>
using CompileResult = tl::expected<T, CompileError>;

inline tl::unexpected<CompileError> FailWith(Error error, Remedy remedy) {
  CompileError failure(std::move(error));
  failure.remedy = std::move(remedy);
  return tl::unexpected(std::move(failure));
}

}  // namespace trinity::model
