// Valid operations of awkward sizes, and contents for their operands, all from one seed.
#pragma once

#include <random>

#include "model/instruction.h"

namespace trinity::test {

class RandomOperations {
 public:
  explicit RandomOperations(uint32_t seed) : random_(seed) {}

  int32_t Between(int32_t low, int32_t high) {
    return static_cast<int32_t>(low + static_cast<int64_t>(random_() % (int64_t{high} - low + 1)));
  }

  // `index` is the operation's place in model::Operation. Now and then the operation is large
  // enough for several tiles and threads.
  model::Operation Make(size_t index);

  void FillWithNoise(MutableByteView bytes);
  // Noise alone would mostly saturate. This puts numbers like a compiler's among it.
  // The operands are in the order of model::Role.
  void MakePlausible(const model::Operation& operation, std::span<const MutableByteView> operands);

 private:
  uint32_t UpTo(uint32_t high) { return Between(1, static_cast<int32_t>(high)); }
  uint32_t Size(uint32_t usual, uint32_t large) { return UpTo(large_ ? large : usual); }
  template <class Kind>
  Kind AnyKind(Kind last) {
    return static_cast<Kind>(Between(0, static_cast<int32_t>(last)));
  }

  model::Coding AnyCoding();
  model::Encoding AnyEncoding();
  model::Scale AnyScale(int32_t usual_shift);
  model::Slide AnySlide(bool for_pool);
  uint32_t AnyPeriod(uint32_t count);
  model::Copy AnyCopy();
  model::Convolution AnyConvolution();
  model::Pool AnyPool();
  model::Reduce AnyReduce();
  model::Binary AnyBinary();
  model::WeightedSum AnyWeightedSum();
  model::Resize AnyResize();

  // These are in random_wide_operations.cc.
  model::WideCoding AnyWideCoding(model::NumberType widest);
  model::WideEncoding AnyWideEncoding(model::NumberType widest);
  model::Spread AnySpread(uint32_t count);
  model::WidePanelHeader AnyWideHeader(int32_t usual_shift, int64_t bias_step = 1);
  model::WideConvolution AnyWideConvolution();
  model::MatrixProduct AnyMatrixProduct();
  model::WidePool AnyWidePool();
  model::WideReduce AnyWideReduce();
  model::WideResize AnyWideResize();
  model::QuantizedBinary AnyQuantizedBinary();
  model::PlainBinary AnyPlainBinary();
  model::Convert AnyConvert();
  model::Normalize AnyNormalize();
  model::IndexedCopy AnyIndexedCopy();
  model::Lstm AnyLstm();
  model::Detect AnyDetect();
  std::vector<model::Operation> EachWideOperation();
  void MakeWidePlausible(const model::Operation& operation,
                         std::span<const MutableByteView> operands);

  // These are in random_real_operations.cc.
  model::RealCoding AnyRealCoding();
  model::RealEncoding AnyRealEncoding();
  model::Int16Convolution AnyInt16Convolution();
  model::RealBinary AnyRealBinary();
  std::vector<model::Operation> EachRealOperation();
  void MakeRealPlausible(const model::Operation& operation,
                         std::span<const MutableByteView> operands);

  std::mt19937 random_;
  bool large_ = false;
};

}  // namespace trinity::test
