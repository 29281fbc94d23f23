#pragma once

#include <cstdint>
#include <initializer_list>

#include "base/result.h"
#include "model/operations/operands.h"

namespace trinity::model {

// The rules that operations make their own from. It keeps the first one that is broken.
class Rules {
 public:
  void Require(bool holds, const char* fault) {
    if (!holds && fault_ == nullptr) fault_ = fault;
  }

  // A value past `last` may be one that a later release has defined.
  template <class Kind>
  void Known(Kind kind, Kind last) {
    unknown_kind_ = unknown_kind_ || kind > last;
  }

  // The sizes of a tensor. Returns their product, or 1 if that breaks the rule.
  uint64_t Elements(std::initializer_list<uint64_t> dims);
  void Multiplications(uint64_t outputs, uint64_t depth);
  void Flag(uint32_t flag) { Require(flag <= 1, "a flag is neither 0 nor 1"); }

  void Check(const Coding& coding);
  void Check(const Encoding& output);
  void Check(Scale scale);
  void Check(float scale);
  void Check(NumberType type) { Known(type, NumberType::kFloat32); }
  void Check(const WideCoding& coding, NumberType widest);
  void Check(const WideEncoding& output, NumberType widest);
  void Check(Spread spread, uint64_t count);

  Status Verdict() const;

 private:
  const char* fault_ = nullptr;
  bool unknown_kind_ = false;
};

}  // namespace trinity::model
