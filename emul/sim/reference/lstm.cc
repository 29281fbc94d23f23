#include "emul/sim/reference/lstm.h"

#include "emul/sim/reference/functions.h"
#include "emul/sim/reference/reference.h"

namespace trinity::sim {
namespace {

using model::Lstm;
using model::Scale;
using Shorts = std::vector<int16_t>;

int16_t ToShort(int64_t value) {
  return static_cast<int16_t>(std::clamp<int64_t>(value, INT16_MIN, INT16_MAX));
}

int16_t ToInt8(int64_t value) { return ToShort(std::clamp<int64_t>(value, INT8_MIN, INT8_MAX)); }

void LimitMagnitudes(Shorts& numbers, int32_t limit) {
  if (limit == 0) return;
  for (int16_t& number : numbers) number = ToShort(std::clamp<int32_t>(number, -limit, limit));
}

// Brings a gate to a mean of 0 and a variance of 1, and then weighs it.
void NormalizeGate(const Lstm::Gate& gate, const uint8_t* weights, const uint8_t* biases,
                   Shorts& numbers) {
  constexpr int64_t kOne = 1 << 20;
  int64_t sum = 0;
  int64_t squares = 0;
  for (const int64_t number : numbers) {
    sum += number;
    squares += number * number;
  }
  const int64_t count = std::ssize(numbers);
  const int64_t mean = sum * 1024 / count;
  const auto variance = static_cast<int32_t>((squares * (kOne / count) - mean * mean) / kOne);
  const Scale inverse = ReciprocalSquareRoot(variance < 1 ? gate.least_variance : variance);
  const Scale scale{gate.norm.multiplier, std::min(gate.norm.shift + 12, 31)};
  for (size_t i = 0; i < numbers.size(); ++i) {
    const int64_t standard =
        Rescale(static_cast<int32_t>(numbers[i] * int64_t{1024} - mean), inverse);
    const int64_t weighed = standard * LoadAt<int16_t>(weights, i) + LoadAt<int32_t>(biases, i);
    const auto rounded = static_cast<int32_t>((weighed + (weighed > 0 ? 512 : -512)) / 1024);
    numbers[i] = ToShort(Rescale(rounded, scale));
  }
}

// One item of the batch, on its way through the steps. The int8 numbers are kept in 16 bits too.
class LstmSequence {
 public:
  LstmSequence(const Lstm& op, const Operands& at, MultiplyRows multiply)
      : op_(op),
        at_(at),
        multiply_(multiply),
        input_(op.inputs),
        result_(op.outputs),
        cells_(op.cells),
        hidden_(op.cells),
        sums_(std::max(op.cells, op.outputs)) {
    gates_.fill(cells_);
  }

  void Run(size_t item) {
    const size_t cell_bytes = cells_.size() * sizeof(int16_t);
    const size_t cells_offset = size_t{op_.batch} * op_.outputs + item * cell_bytes;
    LoadBytes(at_.second_input, item, result_);
    std::memcpy(cells_.data(), at_.second_input + cells_offset, cell_bytes);
    for (size_t step = 0; step < op_.steps; ++step) {
      const size_t place = op_.time_major != 0 ? step * op_.batch + item : item * op_.steps + step;
      LoadBytes(at_.input, place, input_);
      UpdateCells();
      UpdateResult();
      StoreResult(at_.output, place);
    }
    uint8_t* state = at_.output + op_.result_bytes();
    StoreResult(state, item);
    std::memcpy(state + cells_offset, cells_.data(), cell_bytes);
  }

 private:
  static void LoadBytes(const uint8_t* rows, size_t row, Shorts& numbers) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = ToShort(LoadAt<int8_t>(rows, row * numbers.size() + i));
    }
  }

  void StoreResult(uint8_t* rows, size_t row) const {
    std::ranges::copy(result_, rows + row * result_.size());
  }

  // Leaves the scaled products in `sums_`, and returns the end of the matrix.
  const uint8_t* Multiply(const uint8_t* matrix, size_t rows, const Shorts& numbers, Scale scale) {
    multiply_(matrix + rows * sizeof(int32_t), numbers, std::span(sums_).first(rows));
    for (size_t i = 0; i < rows; ++i) {
      sums_[i] = Rescale(model::WrappingAdd(sums_[i], LoadAt<int32_t>(matrix, i)), scale);
    }
    return matrix + Lstm::MatrixBytes(rows, numbers.size());
  }

  const Shorts& Open(Lstm::GateName name) {
    const Lstm::Gate& gate = op_.gates[name];
    Shorts& numbers = gates_[name];
    const size_t count = numbers.size();
    const uint8_t* weights = at_.weights + name * op_.gate_bytes();
    weights = Multiply(weights, count, input_, gate.input);
    for (size_t i = 0; i < count; ++i) numbers[i] = ToShort(sums_[i]);
    weights = Multiply(weights, count, result_, gate.recurrent);
    for (size_t i = 0; i < count; ++i) numbers[i] = ToShort(int64_t{numbers[i]} + sums_[i]);
    for (size_t i = 0; i < count && gate.peephole.multiplier != 0; ++i) {
      const int32_t seen = Rescale(LoadAt<int16_t>(weights, i) * cells_[i], gate.peephole);
      numbers[i] = ToShort(int64_t{numbers[i]} + seen);
    }
    if (op_.normalizes != 0) NormalizeGate(gate, weights + 2 * count, weights + 4 * count, numbers);
    for (int16_t& number : numbers) {
      number = name == Lstm::kCellGate ? Tanh(number, 12) : Logistic(number);
    }
    return numbers;
  }

  void UpdateCells() {
    const Shorts& forget = Open(Lstm::kForgetGate);
    const Shorts& candidate = Open(Lstm::kCellGate);
    if (op_.coupled == 0) Open(Lstm::kInputGate);
    const int shift = 30 - static_cast<int>(op_.cell_fraction_bits);
    for (size_t i = 0; i < cells_.size(); ++i) {
      const int32_t admit = op_.coupled != 0 ? INT16_MAX - forget[i] : gates_[Lstm::kInputGate][i];
      cells_[i] = ToShort(int64_t{model::RoundingShift(forget[i] * cells_[i], 15)} +
                          model::RoundingShift(admit * candidate[i], shift));
    }
    LimitMagnitudes(cells_, op_.cell_limit);
  }

  void UpdateResult() {
    const Shorts& emit = Open(Lstm::kOutputGate);
    for (size_t i = 0; i < cells_.size(); ++i) {
      const int32_t product = emit[i] * Tanh(cells_[i], static_cast<int>(op_.cell_fraction_bits));
      hidden_[i] = ToInt8(int64_t{Rescale(product, op_.hidden_scale)} + op_.hidden_zero_point);
    }
    if (op_.projects == 0) return result_.swap(hidden_);
    Multiply(at_.weights + op_.gates.size() * op_.gate_bytes(), result_.size(), hidden_,
             op_.projection_scale);
    for (size_t i = 0; i < result_.size(); ++i) {
      result_[i] = ToInt8(int64_t{sums_[i]} + op_.output_zero_point);
    }
    LimitMagnitudes(result_, op_.projection_limit);
  }

  const Lstm& op_;
  const Operands& at_;
  MultiplyRows multiply_;
  Shorts input_;
  Shorts result_;
  Shorts cells_;
  Shorts hidden_;
  std::array<Shorts, 4> gates_;
  std::vector<int32_t> sums_;
};

}  // namespace

void RunLstm(const Lstm& op, const Operands& at, MultiplyRows multiply) {
  LstmSequence sequence(op, at, multiply);
  for (size_t item = 0; item < op.batch; ++item) sequence.Run(item);
}

void reference::Run(const Lstm& op, const Operands& at) {
  RunLstm(op, at,
          [](const uint8_t* matrix, std::span<const int16_t> numbers, std::span<int32_t> sums) {
            for (int32_t& sum : sums) {
              sum = 0;
              for (const int16_t number : numbers) {
                sum = model::WrappingAdd(sum, number * static_cast<int8_t>(*matrix++));
              }
            }
          });
}

}  // namespace trinity::sim
