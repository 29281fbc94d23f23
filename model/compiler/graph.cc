#include "model/compiler/graph.h"

#include <tflite_generated.h>

#include "base/text.h"
#include "model/compiler/compiler.h"
#include "model/compiler/operator_names.h"

namespace trinity::model {
namespace {

constexpr uint32_t kSchemaVersion = 3;
constexpr int32_t kCustomCode = 32;
constexpr size_t kMaxOperators = 65536;
// Tables may share their lists and names, so a small file could otherwise stand for a huge graph.
constexpr size_t kMaxReferences = size_t{1} << 20;
constexpr size_t kMaxNameBytes = 1024;

template <class T>
using List = const flatbuffers::Vector<T>*;

template <class T>
size_t Count(List<T> list) {
  return list != nullptr ? list->size() : 0;
}

template <class T>
ByteView BytesIn(List<T> list) {
  if (list == nullptr) return {};
  return {reinterpret_cast<const std::byte*>(list->Data()), list->size() * sizeof(T)};
}

std::string_view NameIn(const flatbuffers::String* text) {
  return AsText(BytesIn<char>(text)).substr(0, kMaxNameBytes);
}

// Of a list longer than any rank, it keeps just enough to show that.
Dims DimsIn(List<int32_t> list) {
  Dims dims(std::min(Count(list), kMaxRank + 1));
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = list->Get(i);
  return dims;
}

Failure Damaged(const std::string& what) {
  return Fail(EINVAL, "the .tflite file is damaged: {}; download or convert it again", what);
}

std::string OperatorName(const tflite::OperatorCode& entry) {
  const int32_t code = std::max<int32_t>(entry.short_code(), entry.code());
  if (code == kCustomCode) return "custom " + Printable(NameIn(entry.custom_name()).substr(0, 80));
  std::string_view rest = code < 0 ? "" : kOperatorNames;
  for (int32_t i = 0; i < code && !rest.empty(); ++i) rest.remove_prefix(rest.find(' ') + 1);
  if (rest.empty()) return fmt::format("built-in code {}", code);
  return std::string(rest.substr(0, rest.find(' ')));
}

// Takes whichever fields a table of options has.
template <class Table>
void ReadFields(const Table* table, Options& options) {
  if (table == nullptr) return;
  const Table& t = *table;
  if constexpr (requires { t.activation(); }) options.activation = Activation{t.activation()};
  if constexpr (requires { t.padding(); }) {
    options.same_padding = t.padding() == 0;
    options.rows.stride = t.stride_h();
    options.columns.stride = t.stride_w();
  }
  if constexpr (requires { t.dilation_h(); }) {
    options.rows.dilation = t.dilation_h();
    options.columns.dilation = t.dilation_w();
  }
  if constexpr (requires { t.filter_h(); }) {
    options.rows.taps = t.filter_h();
    options.columns.taps = t.filter_w();
  }
  if constexpr (requires { t.align_corners(); }) {
    options.align_corners = t.align_corners();
    options.half_pixel_centers = t.half_pixel_centers();
  }
  if constexpr (requires { t.begin_mask(); }) {
    const auto bits = [](int32_t mask) { return static_cast<uint32_t>(mask); };
    options.masks = {bits(t.begin_mask()),    bits(t.end_mask()),    bits(t.ellipsis_mask()),
                     bits(t.new_axis_mask()), bits(t.shrink_mask()), t.end_is_offset()};
  }
  if constexpr (requires { t.axis(); }) options.axis = t.axis();
  if constexpr (requires { t.block(); }) options.block = t.block();
  if constexpr (requires { t.shape(); }) options.list = DimsIn(t.shape());
  if constexpr (requires { t.axes(); }) options.list = DimsIn(t.axes());
  if constexpr (requires { t.beta(); }) options.factor = t.beta();
  if constexpr (requires { t.alpha(); }) options.factor = t.alpha();
  if constexpr (requires { t.keep_dims(); }) options.keep_dims = t.keep_dims();
  if constexpr (requires { t.weights_format(); }) {
    options.shuffled_weights = t.weights_format() != 0;
  }
  if constexpr (requires { t.repeats_edge(); }) options.repeats_edge = t.repeats_edge() != 0;
}

template <class... Tables>
Options ReadOptionsOf(const tflite::Operator& op) {
  Options options;
  (ReadFields(op.options_as<Tables>(), options), ...);
  return options;
}

Options ReadOptions(const tflite::Operator& op) {
  using namespace tflite;
  return ReadOptionsOf<tflite::Convolution, Depthwise, tflite::Pool, FullyConnected,
                       tflite::Softmax, Concatenation, Add, ResizeBilinear, Reshape, SpaceToDepth,
                       Mul, Reducer, Sub, Squeeze, StridedSlice, TransposedConvolution, Pack,
                       Unpack, ResizeNearest, LeakyRelu, MirrorPad, DepthToSpace>(op);
}

class GraphReader {
 public:
  explicit GraphReader(ByteView file) : file_(file), model_(*tflite::GetModel(file.data())) {}

  Result<Graph> Read() {
    if (model_.version() != kSchemaVersion) {
      return Fail(ENOTSUP, "the .tflite file has schema version {}, not {}; convert it again",
                  model_.version(), kSchemaVersion);
    }
    if (Count(model_.subgraphs()) == 0) return Damaged("it holds no graph");
    const tflite::Subgraph& source = *model_.subgraphs()->Get(0);
    if (Count(source.operators()) > kMaxOperators) {
      return Fail(ENOTSUP, "the model has {} operators, and the limit is {}; split it",
                  Count(source.operators()), kMaxOperators);
    }
    for (size_t i = 0; i < Count(source.tensors()); ++i) {
      graph_.tensors.push_back(TRY(ReadTensor(*source.tensors()->Get(i), i)));
    }
    graph_.inputs = TRY(ReadReferences(source.inputs(), 0));
    graph_.outputs = TRY(ReadReferences(source.outputs(), 0));
    for (size_t i = 0; i < Count(source.operators()); ++i) {
      graph_.operators.push_back(TRY(ReadOperator(*source.operators()->Get(i))));
    }
    return std::move(graph_);
  }

 private:
  Result<ByteView> ReadBuffer(uint32_t index) const {
    if (index == 0) return ByteView{};
    if (index >= Count(model_.buffers())) return Damaged(fmt::format("it lacks buffer {}", index));
    const tflite::Buffer& buffer = *model_.buffers()->Get(index);
    if (buffer.offset() <= 1) return BytesIn(buffer.data());
    if (!RangeFits(buffer.offset(), buffer.size(), file_.size())) {
      return Damaged(fmt::format("buffer {} lies past its end", index));
    }
    return file_.subspan(buffer.offset(), buffer.size());
  }

  Result<Tensor> ReadTensor(const tflite::Tensor& source, size_t index) const {
    const ByteView data = TRY(ReadBuffer(source.buffer()));
    Tensor tensor{.name = NameIn(source.name()),
                  .type = ElementType{source.type()},
                  .shape = DimsIn(source.shape()),
                  .data = data};
    if (const tflite::Quantization* quantization = source.quantization()) {
      tensor.scales = BytesIn(quantization->scales());
      tensor.zero_points = BytesIn(quantization->zero_points());
      tensor.scale_axis = quantization->axis();
      if (quantization->other_scheme() != 0) tensor.oddity = "quantized by a custom scheme";
    }
    if (source.is_variable()) tensor.oddity = "a variable, kept between runs";
    if (source.sparsity() != nullptr) tensor.oddity = "sparse";
    if (tensor.shape.size() > kMaxRank) tensor.oddity = "of a rank above 8";
    for (int64_t& size : tensor.shape) {
      if (size < 0) tensor.oddity = "of no fixed size";
      size = std::max<int64_t>(size, 0);
    }
    if (tensor.data.empty() || tensor.oddity != nullptr) return tensor;
    const int64_t bytes = Elements(tensor.shape) * SizeOf(tensor.type);
    if (std::ssize(tensor.data) < bytes) {
      return Damaged(
          fmt::format("tensor {} has {} of its {} bytes", index, tensor.data.size(), bytes));
    }
    if (SizeOf(tensor.type) != 0) tensor.data = tensor.data.first(bytes);
    return tensor;
  }

  Result<std::vector<int32_t>> ReadReferences(List<int32_t> list, int32_t lowest) {
    references_ += Count(list);
    if (references_ > kMaxReferences) {
      return Fail(ENOTSUP, "the model's operators have more than {} operands; split it",
                  kMaxReferences);
    }
    std::vector<int32_t> indices(Count(list));
    for (size_t i = 0; i < indices.size(); ++i) {
      indices[i] = list->Get(i);
      if (indices[i] < lowest || indices[i] >= std::ssize(graph_.tensors)) {
        return Damaged(fmt::format("it lacks tensor {}", indices[i]));
      }
    }
    return indices;
  }

  Result<Operator> ReadOperator(const tflite::Operator& source) {
    if (source.code_index() >= Count(model_.codes())) {
      return Damaged(fmt::format("it lacks operator code {}", source.code_index()));
    }
    Operator op{.name = OperatorName(*model_.codes()->Get(source.code_index())),
                .options = ReadOptions(source)};
    op.inputs = TRY(ReadReferences(source.inputs(), -1));
    op.outputs = TRY(ReadReferences(source.outputs(), 0));
    return op;
  }

  ByteView file_;
  const tflite::Model& model_;
  Graph graph_;
  size_t references_ = 0;
};

}  // namespace

int64_t Elements(std::span<const int64_t> dims) {
  constexpr int64_t kMost = int64_t{1} << 40;
  int64_t product = 1;
  for (const int64_t size : dims) {
    product = size != 0 && product > kMost / size ? kMost : product * size;
  }
  return product;
}

int64_t SizeOf(ElementType type) {
  using enum ElementType;
  if (type == kInt8 || type == kUint8) return 1;
  if (type == kFloat32 || type == kInt32) return 4;
  return type == kInt64 ? 8 : 0;
}

std::string NameOf(ElementType type) {
  constexpr std::array kNames{"float32", "float16",    "int32",  "uint8",     "int64",
                              "string",  "bool",       "int16",  "complex64", "int8",
                              "float64", "complex128", "uint64", "resource",  "variant",
                              "uint32",  "uint16",     "int4",   "bfloat16"};
  const auto number = static_cast<uint8_t>(type);
  return number < kNames.size() ? kNames[number] : fmt::format("of type {}", number);
}

float Tensor::scale(size_t index) const {
  return index < scale_count() ? Load<float>(scales.subspan(index * sizeof(float))) : 0;
}

int64_t Tensor::zero_point(size_t index) const {
  const size_t offset = index * sizeof(int64_t);
  return offset < zero_points.size() ? Load<int64_t>(zero_points.subspan(offset)) : 0;
}

bool IsTflite(ByteView bytes) {
  return bytes.size() >= 8 && tflite::ModelBufferHasIdentifier(bytes.data());
}

Result<Graph> ReadGraph(ByteView file) {
  if (!IsTflite(file)) {
    return Fail(EINVAL,
                "not a .tflite model (no TFL3 mark); TensorFlow's TFLiteConverter makes one");
  }
  if (file.size() > kMaxTfliteBytes) return Fail(EFBIG, "the .tflite file exceeds 2 GiB");
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file.data()), file.size());
  if (!tflite::VerifyModelBuffer(verifier)) {
    return Damaged("it is cut short, or its tables are bad");
  }
  return GraphReader(file).Read();
}

}  // namespace trinity::model
