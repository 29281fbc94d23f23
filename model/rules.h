// What makes an operation well formed. CheckOperation is the way in.
#pragma once

#include "model/instruction.h"

namespace trinity::model {

// Keeps the first rule that an operation breaks.
class Rules {
 public:
  void Check(const Copy& op);
  void Check(const Convolution& op);
  void Check(const Pool& op);
  void Check(const Reduce& op);
  void Check(const Binary& op);
  void Check(const WeightedSum& op);
  void Check(const Lookup& op);
  void Check(const Quantize& op);
  void Check(const Dequantize& op);
  void Check(const Softmax& op);
  void Check(const Resize& op);
  void Check(const WideConvolution& op);
  void Check(const MatrixProduct& op);
  void Check(const WidePool& op);
  void Check(const WideReduce& op);
  void Check(const WideResize& op);
  void Check(const QuantizedBinary& op);
  void Check(const PlainBinary& op);
  void Check(const PlainUnary& op);
  void Check(const Requantize& op);
  void Check(const Convert& op);
  void Check(const Curve& op);
  void Check(const Normalize& op);
  void Check(const Choose& op);
  void Check(const IndexedCopy& op);
  void Check(const TopPositions& op);
  void Check(const Lstm& op);
  void Check(const Detect& op);
  void Check(const RunningSum& op);

  Status Verdict() const;

 private:
  void Require(bool holds, const char* fault) {
    if (!holds && fault_ == nullptr) fault_ = fault;
  }

  template <class Kind>
  void Known(Kind kind, Kind last) {
    unknown_kind_ = unknown_kind_ || kind > last;
  }

  // Returns the product, or 1 if that breaks the rule.
  uint64_t Elements(std::initializer_list<uint64_t> dims);
  void Multiplications(uint64_t outputs, uint64_t depth);
  void Flag(uint32_t flag) { Require(flag <= 1, "a flag is neither 0 nor 1"); }

  void Check(const Coding& coding);
  void Check(const Encoding& output);
  void Check(Scale scale);
  void Check(float scale);
  void Check(const Slide& slide);
  void Check(NumberType type) { Known(type, NumberType::kFloat32); }
  void Check(const WideCoding& coding, NumberType widest);
  void Check(const WideEncoding& output, NumberType widest);
  void Check(Spread spread, uint64_t count);

  template <class Op>
  void CheckPair(const Op& op);

  const char* fault_ = nullptr;
  bool unknown_kind_ = false;
};

}  // namespace trinity::model
