#include "compiler/split/writer.h"

#include <schema_generated.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/split/table_copier.h"
#include "compiler/tflite/fields.h"

namespace trinity::model {
namespace {

using flatbuffers::FieldIndexToOffset;
using flatbuffers::Offset;
using tflite::BytesIn;
using tflite::Count;
using Place = TableCopier::Place;

// The ids of the fields that the readers' schema passes over.
constexpr uint32_t kHasRank = 8;
constexpr uint32_t kVariantTypes = 9;
constexpr uint32_t kMutatedInputs = 7;
constexpr uint32_t kLargeOptionsOffset = 9;
constexpr uint32_t kLargeOptionsSize = 10;

// The layout of a table of options, by its tag in the first union. Nothing for a tag that neither
// TensorFlow Lite 2.19 nor Circle 0.10 has, since its table may lead anywhere.
std::optional<Layout> LayoutOfOptions(uint64_t tag) {
  constexpr uint64_t kLastOfTflite = 126;
  constexpr uint64_t kFirstOfCircle = 247;
  static const std::map<uint64_t, Layout> kLayouts{
      {3, ".44"},   // CONCAT_EMBEDDINGS
      {16, "g"},    // CALL
      {17, "4"},    // RESHAPE
      {30, "4"},    // SQUEEZE
      {92, "gg"},   // IF
      {93, "gg"},   // WHILE
      {103, "g"},   // CALL_ONCE
      {111, "ss"},  // VAR_HANDLE
      {115, "4"},   // BUCKETIZE
      {248, "ss"},  // RUN_MODEL
  };
  if (tag > kLastOfTflite && tag < kFirstOfCircle) return std::nullopt;
  return kLayouts.contains(tag) ? kLayouts.at(tag) : "";
}

// The same for the second union, which is mostly StableHLO's. Its custom call and its CASE, which
// have lists of subgraphs, are left out.
std::optional<Layout> LayoutOfSecondOptions(uint64_t tag) {
  static const std::map<uint64_t, Layout> kLayouts{
      {0, ""},                   // none
      {1, ""},                   // CONCATENATE
      {2, "8"},                  // BROADCAST_IN_DIM
      {3, "888"},                // SLICE
      {4, "88881..8..8..8..4"},  // CONVOLUTION
      {6, "8g"},                 // REDUCE
      {7, ".888..g"},            // SCATTER
      {8, ""},                   // COMPARE
      {9, "8"},                  // DYNAMIC_SLICE
      {10, "888"},               // PAD
      {11, ""},                  // IOTA
      {12, "88884"},             // DOT_GENERAL
      {13, "88888g"},            // REDUCE_WINDOW
      {14, "..g"},               // SORT
      {15, "gg"},                // WHILE
      {16, "888.8"},             // GATHER
      {17, "8"},                 // TRANSPOSE
      {18, ""},                  // DILATE
      {19, ""},                  // RNG_BIT_GENERATOR
      {20, ""},                  // TensorFlow Lite's own REDUCE_WINDOW
      {21, "sg1"},               // COMPOSITE
      {22, ""},                  // SHIFT_LEFT
  };
  if (!kLayouts.contains(tag)) return std::nullopt;
  return kLayouts.at(tag);
}

schema::Type SchemaTypeOf(ElementType type) {
  const auto& types = schema::EnumValuesType();
  const auto* found = std::ranges::find(types, type, tflite::TypeOf);
  return found != std::end(types) ? *found : schema::Type::FLOAT32;
}

class PartWriter {
 public:
  PartWriter(ByteView file, const Graph& graph)
      : file_(file),
        model_(*schema::GetModel(file.data())),
        graph_(graph),
        copier_(file, builder_, [this](uint32_t index) { return NumberGraph(index); }) {
    for (size_t i = 0; i < Count(model_.signatures()) && !graph.signature.empty(); ++i) {
      if (graph.signatures[i] != graph.signature) continue;
      main_index_ = model_.signatures()->Get(i)->subgraph();
      break;
    }
    buffers_.push_back(schema::CreateBuffer(builder_));  // for all tensors without data
  }

  Result<Bytes> Write(const CpuPart& part) {
    std::vector<Offset<schema::Subgraph>> subgraphs{TRY(WriteMain(part))};
    // Copying one may add others.
    while (subgraphs.size() <= called_.size()) {
      subgraphs.push_back(
          TRY(CopySubgraph(*model_.subgraphs()->Get(called_[subgraphs.size() - 1]))));
    }
    const auto model =
        schema::CreateModelDirect(builder_, model_.version(), &codes_, &subgraphs, &buffers_);
    builder_.Finish(model, std::string(AsText(file_).substr(4, 4)).c_str());
    const auto* start = reinterpret_cast<const std::byte*>(builder_.GetBufferPointer());
    return Bytes(start, start + builder_.GetSize());
  }

 private:
  using Indices = std::vector<int32_t>;

  struct Operands {
    Indices inputs;
    Indices outputs;
    Indices intermediates;
  };

  static Indices IndicesIn(tflite::List<int32_t> list) {
    return list != nullptr ? Indices(list->begin(), list->end()) : Indices();
  }

  const schema::Subgraph& main() const { return *model_.subgraphs()->Get(main_index_); }

  Result<uint32_t> NumberGraph(uint32_t index) {
    if (index == main_index_ || index >= Count(model_.subgraphs())) {
      return Fail(EINVAL, "an operator runs graph {}, which is its caller or is missing", index);
    }
    const auto [entry, is_new] = graph_numbers_.try_emplace(index, called_.size() + 1);
    if (is_new) called_.push_back(index);
    return entry->second;
  }

  // Gives tensors of the graph their indices in the part, in the order of their first use.
  Indices Renumbered(Indices tensors) {
    for (int32_t& tensor : tensors) {
      if (tensor < 0) continue;
      const auto [entry, is_new] = tensor_numbers_.try_emplace(tensor, used_.size());
      if (is_new) used_.push_back(tensor);
      tensor = entry->second;
    }
    return tensors;
  }

  Result<Offset<schema::Subgraph>> WriteMain(const CpuPart& part) {
    const Indices inputs = Renumbered(part.inputs);
    const Indices outputs = Renumbered(part.outputs);
    std::vector<Offset<schema::Operator>> operators;
    for (const Node& node : part.nodes) {
      Operands operands{Renumbered(node.inputs), Renumbered(node.outputs)};
      if (!node.layer) {
        operators.push_back(WriteOwnOperator(node, operands));
        continue;
      }
      const schema::Operator& source = *main().operators()->Get(*node.layer);
      operands.intermediates = Renumbered(IndicesIn(source.intermediates()));
      operators.push_back(TRY(CopyOperator(source, operands)));
    }
    std::vector<Offset<schema::Tensor>> tensors;
    for (const int32_t index : used_) {
      const Tensor& tensor = graph_.tensors[index];
      tensors.push_back(TRY(std::cmp_less(index, graph_.source_tensors)
                                ? CopyTensor(*main().tensors()->Get(index), &tensor)
                                : WriteOwnTensor(tensor)));
    }
    return schema::CreateSubgraphDirect(builder_, &tensors, &inputs, &outputs, &operators);
  }

  Result<Offset<schema::Subgraph>> CopySubgraph(const schema::Subgraph& source) {
    std::vector<Offset<schema::Tensor>> tensors;
    tensors.reserve(Count(source.tensors()));
    for (size_t i = 0; i < Count(source.tensors()); ++i) {
      tensors.push_back(TRY(CopyTensor(*source.tensors()->Get(i), nullptr)));
    }
    std::vector<Offset<schema::Operator>> operators;
    for (size_t i = 0; i < Count(source.operators()); ++i) {
      const schema::Operator& op = *source.operators()->Get(i);
      const Operands operands{IndicesIn(op.inputs()), IndicesIn(op.outputs()),
                              IndicesIn(op.intermediates())};
      operators.push_back(TRY(CopyOperator(op, operands)));
    }
    const Indices inputs = IndicesIn(source.inputs());
    const Indices outputs = IndicesIn(source.outputs());
    return schema::CreateSubgraphDirect(builder_, &tensors, &inputs, &outputs, &operators);
  }

  Result<Place> AddIndices(const Indices& indices) {
    return copier_.AddList(std::as_bytes(std::span(indices)), sizeof(int32_t));
  }

  // What a file keeps behind its tables, where it is too large for them.
  Result<ByteView> Appendix(uint64_t offset, uint64_t size) const {
    if (RangeFits(offset, size, file_.size())) return file_.subspan(offset, size);
    return Fail(EINVAL, "the file is damaged: data lies past its end");
  }

  Result<uint32_t> AddBuffer(ByteView data) {
    if (data.empty()) return 0;
    const auto [entry, is_new] =
        buffer_numbers_.try_emplace({data.data(), data.size()}, buffers_.size());
    if (is_new) buffers_.push_back(schema::CreateBuffer(builder_, TRY(copier_.AddList(data, 1))));
    return entry->second;
  }

  Result<ByteView> DataOf(const schema::Tensor& tensor) const {
    if (tensor.buffer() == 0) return ByteView();
    if (tensor.buffer() >= Count(model_.buffers())) {
      return Fail(EINVAL, "the file is damaged: it lacks buffer {}", tensor.buffer());
    }
    const schema::Buffer& buffer = *model_.buffers()->Get(tensor.buffer());
    return buffer.offset() <= 1 ? BytesIn(buffer.data()) : Appendix(buffer.offset(), buffer.size());
  }

  // `known` has the shape and the contents that were worked out, for a tensor of the main graph.
  Result<Offset<schema::Tensor>> CopyTensor(const schema::Tensor& source, const Tensor* known) {
    if (source.quantization() != nullptr && source.quantization()->other_scheme() != 0) {
      return Unfit("a tensor is quantized in blocks or by a custom scheme, which cannot be copied");
    }
    ByteView data = TRY(DataOf(source));
    Indices shape = IndicesIn(source.shape());
    Indices signature = IndicesIn(source.shape_signature());
    schema::Type type = source.type();
    if (known != nullptr && known->oddity == nullptr && known->free_axes == 0) {
      if (data.empty() && known->is_constant()) {
        data = known->data;
        type = SchemaTypeOf(known->type);
      }
      if (!source.is_variable()) shape.assign(known->shape.begin(), known->shape.end());
      signature.clear();
    }
    const uint32_t buffer = TRY(AddBuffer(data));
    const Place shape_list = TRY(AddIndices(shape));
    const Place signature_list = signature.empty() ? 0 : TRY(AddIndices(signature));
    const auto name = builder_.CreateString(std::string(tflite::NameIn(source.name())));
    const Place quantization = TRY(copier_.CopyTable(source.quantization(), "4448"));
    const Place sparsity = TRY(copier_.CopyTable(source.sparsity(), "44D"));
    const Place variant_types = TRY(copier_.CopyField(&source, kVariantTypes, 'V'));
    const uint8_t has_rank = TRY(copier_.NumberIn(&source, kHasRank, 1));

    schema::TensorBuilder tensor(builder_);
    tensor.add_shape(shape_list);
    tensor.add_type(type);
    tensor.add_buffer(buffer);
    tensor.add_name(name);
    tensor.add_quantization(quantization);
    tensor.add_is_variable(source.is_variable());
    tensor.add_sparsity(sparsity);
    tensor.add_shape_signature(signature_list);
    builder_.AddElement<uint8_t>(FieldIndexToOffset(kHasRank), has_rank, 0);
    builder_.AddOffset(FieldIndexToOffset(kVariantTypes), Offset<void>(variant_types));
    tensor.add_compression(source.compression());
    return tensor.Finish();
  }

  Result<Offset<schema::Tensor>> WriteOwnTensor(const Tensor& tensor) {
    const uint32_t buffer = TRY(AddBuffer(tensor.data));
    Offset<schema::Quantization> quantization;
    if (tensor.scale_count() > 0) {
      const std::vector scales{tensor.scale(0)};
      const std::vector zero_points{tensor.zero_point(0)};
      quantization = schema::CreateQuantizationDirect(builder_, &scales, &zero_points);
    }
    const Indices shape(tensor.shape.begin(), tensor.shape.end());
    return schema::CreateTensorDirect(builder_, &shape, SchemaTypeOf(tensor.type), buffer,
                                      std::string(tensor.name).c_str(), quantization);
  }

  Result<uint32_t> CopyCode(uint32_t index) {
    if (index >= Count(model_.codes())) {
      return Fail(EINVAL, "the file is damaged: it lacks operator code {}", index);
    }
    const auto [entry, is_new] = code_numbers_.try_emplace(index, codes_.size());
    if (is_new) codes_.emplace_back(TRY(copier_.CopyTable(model_.codes()->Get(index), ".s")));
    return entry->second;
  }

  Result<Place> CopyCustomOptions(const schema::Operator& source) {
    const uint64_t offset = TRY(copier_.NumberIn(&source, kLargeOptionsOffset, sizeof(uint64_t)));
    const uint64_t size = TRY(copier_.NumberIn(&source, kLargeOptionsSize, sizeof(uint64_t)));
    if (offset > 1) return copier_.AddList(TRY(Appendix(offset, size)), 1);
    if (source.custom_options() == nullptr) return 0;
    return copier_.AddList(BytesIn(source.custom_options()), 1);
  }

  Result<Offset<schema::Operator>> CopyOperator(const schema::Operator& source,
                                                const Operands& operands) {
    const auto second_tag = static_cast<uint8_t>(source.more_options_type());
    const auto layout = LayoutOfOptions(static_cast<uint8_t>(source.options_type()));
    const auto second_layout = LayoutOfSecondOptions(second_tag);
    if (!layout || !second_layout) {
      return Unfit("an operator has a kind of options that cannot be copied (tags {} and {})",
                   static_cast<int>(source.options_type()), second_tag);
    }
    const uint32_t code = TRY(CopyCode(source.code_index()));
    const Place inputs = TRY(AddIndices(operands.inputs));
    const Place outputs = TRY(AddIndices(operands.outputs));
    const Place intermediates =
        operands.intermediates.empty() ? 0 : TRY(AddIndices(operands.intermediates));
    const Place options = TRY(copier_.CopyTable(source.options(), *layout));
    const Place second_options = TRY(copier_.CopyTable(source.more_options(), *second_layout));
    const Place custom_options = TRY(CopyCustomOptions(source));
    const Place mutated_inputs = TRY(copier_.CopyField(&source, kMutatedInputs, '1'));

    schema::OperatorBuilder op(builder_);
    op.add_code_index(code);
    op.add_inputs(inputs);
    op.add_outputs(outputs);
    op.add_options_type(source.options_type());
    op.add_options(options);
    op.add_custom_options(custom_options);
    op.add_intermediates(intermediates);
    builder_.AddOffset(FieldIndexToOffset(kMutatedInputs), Offset<void>(mutated_inputs));
    op.add_more_options_type(source.more_options_type());
    op.add_more_options(second_options);
    return op.Finish();
  }

  Offset<schema::Operator> WriteOwnOperator(const Node& node, const Operands& operands) {
    const auto write = [&](schema::Builtin builtin, schema::Options tag, Offset<void> options) {
      const auto [entry, is_new] = own_code_numbers_.try_emplace(node.kind, codes_.size());
      const auto code = static_cast<int8_t>(builtin);
      if (is_new) codes_.push_back(schema::CreateOperatorCode(builder_, code, 0, code));
      return schema::CreateOperatorDirect(builder_, entry->second, &operands.inputs,
                                          &operands.outputs, tag, options);
    };
    if (node.kind == OperatorKind::kQuantize) {
      return write(schema::Builtin::QUANTIZE, schema::Options::NONE, Offset<void>());
    }
    if (node.kind == OperatorKind::kSqueeze) {
      return write(schema::Builtin::SQUEEZE, schema::Options::Squeeze,
                   schema::CreateSqueeze(builder_).Union());
    }
    const Dims& dims = graph_.tensors[node.outputs[0]].shape;
    const Indices shape(dims.begin(), dims.end());
    return write(schema::Builtin::RESHAPE, schema::Options::Reshape,
                 schema::CreateReshapeDirect(builder_, &shape).Union());
  }

  ByteView file_;
  const schema::Model& model_;
  const Graph& graph_;
  uint32_t main_index_ = 0;
  flatbuffers::FlatBufferBuilder builder_;
  TableCopier copier_;

  // What the part has so far, and where each thing of the source is among it.
  std::vector<Offset<schema::OperatorCode>> codes_;
  std::map<uint32_t, uint32_t> code_numbers_;
  std::map<OperatorKind, uint32_t> own_code_numbers_;
  std::vector<Offset<schema::Buffer>> buffers_;
  std::map<std::pair<const std::byte*, size_t>, uint32_t> buffer_numbers_;
  Indices used_;
  std::map<int32_t, int32_t> tensor_numbers_;
  std::vector<uint32_t> called_;
  std::map<uint32_t, uint32_t> graph_numbers_;
};

}  // namespace

Result<Bytes> WriteCpuPart(ByteView file, const Graph& graph, const CpuPart& part) {
  return PartWriter(file, graph).Write(part);
}

}  // namespace trinity::model
