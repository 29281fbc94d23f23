#include "compiler/split/joint.h"

#include <algorithm>
#include <utility>

namespace trinity::model {
namespace {

// The edges are dense, so this changes their description and moves no byte.
void JoinFirstAxes(npubin_meta& meta) {
  const auto join = [](uint32_t(&dims)[MAX_RANK]) { dims[1] *= std::exchange(dims[0], 1); };
  std::for_each_n(meta.input_seg_dims, meta.input_seg_num, join);
  std::for_each_n(meta.output_seg_dims, meta.output_seg_num, join);
}

}  // namespace

bool CanCrossToNpu(const Tensor& tensor) {
  const Result<Form> form = tensor.Describe("");
  return form && form->is_quantized() && form->scale > 0 && Elements(form->shape) > 0 &&
         (form->has_8_bits() || form->zero_point == 0);
}

Dims JointShape(const Dims& shape) {
  Dims joint(MAX_RANK, 1);
  for (int64_t i = 0; i < std::ssize(shape); ++i) {
    joint[std::max<int64_t>(i + MAX_RANK - std::ssize(shape), 1)] *= shape[i];
  }
  return joint;
}

bool CrossesAsItIs(const Tensor& tensor) {
  return CanCrossToNpu(tensor) && tensor.type != ElementType::kInt8 &&
         tensor.shape == JointShape(tensor.shape);
}

CompileResult<Translation> TranslateForOnert(const Graph& graph, const CompileOptions& options) {
  CompileOptions with_edges = options;
  with_edges.qasymm8_edges = true;
  CompileResult<Translation> translation = Translate(graph, with_edges);
  if (!translation) return translation;
  translation->write_tvn = [write = std::move(translation->write_tvn)](const ByteSink& sink) {
    // The first piece holds the whole header.
    bool is_first = true;
    return write([&](ByteView piece) -> Status {
      if (!std::exchange(is_first, false)) return sink(piece);
      auto meta = Load<npubin_meta>(piece);
      JoinFirstAxes(meta);
      TRY(sink(BytesOf(meta)));
      return sink(piece.subspan(sizeof meta));
    });
  };
  return translation;
}

}  // namespace trinity::model
