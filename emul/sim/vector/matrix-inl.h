// Products of two computed matrices, and of a matrix with a vector. See product_plan.h.
#if defined(TRINITY_MATRIX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_MATRIX_INL_H
#undef TRINITY_MATRIX_INL_H
#else
#define TRINITY_MATRIX_INL_H
#endif

#include "emul/sim/reference/lstm.h"
#include "emul/sim/reference/numbers.h"
#include "emul/sim/vector/wide_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

class MatrixTask {
 public:
  MatrixTask(const model::MatrixProduct& op, const ProductPlan& plan, const Operands& at,
             size_t index, Scratch& scratch)
      : op_(op), at_(at), task_(plan.TaskOf(index)), multiplier_(plan, scratch) {}

  void Run() const {
    StageRows();
    model::WidePanelHeader header{};
    header.multiplier.fill(op_.scale.multiplier);
    header.shift.fill(static_cast<int8_t>(op_.scale.shift));
    const size_t width = WidthOf(op_.output.coding.type);
    uint8_t* output = at_.output + (task_.item * op_.rows + task_.rows.begin) * op_.columns * width;
    for (size_t block = task_.blocks.begin; block < task_.blocks.end; ++block) {
      const size_t first = block * kBlockChannels;
      const size_t channels = std::min<size_t>(op_.columns - first, kBlockChannels);
      if (op_.has_panels != 0) {
        header = LoadAt<model::WidePanelHeader>(at_.weights, first / model::kPanelChannels);
      }
      StageColumns(first, channels);
      multiplier_.Multiply(task_.rows.size(), op_.depth,
                           {header, first % model::kPanelChannels, op_.output,
                            output + first * width, op_.columns * width, channels});
    }
  }

 private:
  // This task's matrix, which has `lines` rows or columns.
  std::span<const uint8_t> MatrixOf(const model::MatrixProduct::Input& input, const uint8_t* all,
                                    size_t lines) const {
    const size_t bytes = lines * op_.depth * WidthOf(input.coding.type);
    return {all + input.matrices.Source(task_.item) * bytes, bytes};
  }

  HWY_NOINLINE void StageRows() const {
    const std::span matrix = MatrixOf(op_.first, at_.input, op_.rows);
    const WideShortDecoder decode(op_.first.coding);
    Reader<> reader(std::to_address(matrix.end()));
    for (size_t row = task_.rows.begin; row < task_.rows.end; ++row) {
      int16_t* staged = multiplier_.Row(row - task_.rows.begin);
      if (op_.first.transposed == 0) {
        decode.Stage(reader, &matrix[row * op_.depth * decode.width()], op_.depth, staged);
        continue;
      }
      for (size_t k = 0; k < op_.depth; ++k) {
        staged[k] =
            static_cast<int16_t>(LoadDecoded(op_.first.coding, matrix.data(), k * op_.rows + row));
      }
    }
  }

  HWY_NOINLINE void StageColumns(size_t first, size_t channels) const {
    const std::span matrix = MatrixOf(op_.second, at_.second_input, op_.columns);
    const WideShortDecoder decode(op_.second.coding);
    Reader<> reader(std::to_address(matrix.end()));
    const size_t depth = op_.depth;
    if (op_.second.transposed != 0) {
      return multiplier_.StageAlong(channels, [&](size_t i, int16_t* staged) {
        decode.Stage(reader, &matrix[(first + i) * depth * decode.width()], depth, staged);
      });
    }
    multiplier_.StageAcross(depth, [&, columns = size_t{op_.columns}](size_t k) {
      return decode(reader.At(&matrix[(k * columns + first) * decode.width()]));
    });
  }

  const model::MatrixProduct& op_;
  const Operands& at_;
  ProductTask task_;
  BlockMultiplier multiplier_;
};

inline void Run(const model::MatrixProduct& op, const Operands& at, ThreadPool& pool) {
  const std::optional<ProductPlan> plan =
      PlanProduct({.batch = op.batch,
                   .rows = op.rows,
                   .depth = op.depth,
                   .blocks = DivideRoundingUp(op.columns, kBlockChannels),
                   .row_reach = ReachOf(op.first.coding),
                   .column_reach = ReachOf(op.second.coding),
                   .accumulator = op.accumulator},
                  pool);
  // One sum would not repay the staging.
  const bool single = op.rows == 1 && op.columns == 1;
  if (!plan || single || !IsShort(op.first.coding) || !IsShort(op.second.coding)) {
    return reference::Run(op, at);
  }
  pool.Run(plan->tasks(), plan->threads,
           [&](size_t task, Scratch& scratch) { MatrixTask(op, *plan, at, task, scratch).Run(); });
}

inline void MultiplyByRows(const uint8_t* matrix, std::span<const int16_t> numbers,
                           std::span<int32_t> sums) {
  const hn::Rebind<int8_t, decltype(kI16)> signed_bytes;
  for (int32_t& sum : sums) {
    I32 lanes = hn::Zero(kI32);
    size_t i = 0;
    for (; i + kBlockChannels <= numbers.size(); i += kBlockChannels) {
      const auto weights = hn::BitCast(signed_bytes, hn::LoadU(kHalfU8, matrix + i));
      lanes = AddPairProducts(lanes, hn::PromoteTo(kI16, weights), hn::LoadU(kI16, &numbers[i]));
    }
    sum = hn::GetLane(hn::SumOfLanes(kI32, lanes));
    for (; i < numbers.size(); ++i) {
      sum = model::WrappingAdd(sum, numbers[i] * LoadAt<int8_t>(matrix, i));
    }
    matrix += numbers.size();
  }
}

inline void Run(const model::Lstm& op, const Operands& at, ThreadPool& /*pool*/) {
  RunLstm(op, at, MultiplyByRows);
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
