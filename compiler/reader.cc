#include "compiler/reader.h"

#include <tflite_generated.h>

#include <set>

#include "base/file_format.h"
#include "base/text.h"
#include "compiler/compiler.h"
#include "compiler/operator_names.h"
#include "compiler/wording.h"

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

bool IsCircle(ByteView file) { return file.size() >= 8 && AsText(file).substr(4, 4) == "CIR0"; }

// Other compilers leave a .tflite file too, with their program inside a custom operator.
Status CheckOriginal(const Node& node) {
  struct Foreign {
    std::string_view operator_name;
    const char* target;
    const char* compiler;
  };
  static constexpr std::array kForeign{
      Foreign{"custom edgetpu-custom-op", "Google's Edge TPU", "edgetpu_compiler"},
      Foreign{"custom ethos-u", "Arm's Ethos-U", "Vela"},
  };
  const auto* foreign = std::ranges::find(kForeign, node.name, &Foreign::operator_name);
  if (foreign == kForeign.end()) return {};
  return Unfit("the model is already compiled for {}; bring the original .tflite from before {}",
               foreign->target, foreign->compiler);
}

class GraphReader {
 public:
  explicit GraphReader(ByteView file) : file_(file), model_(*tflite::GetModel(file.data())) {}

  Result<Graph> Read(std::string_view signature) && {
    if (model_.version() != kSchemaVersion) {
      return Unfit("the .tflite file has schema version {}, not {}; convert it again",
                   model_.version(), kSchemaVersion);
    }
    const uint32_t index = TRY(ChooseSubgraph(signature));
    const Scope main = TRY(Enter(index));
    graph_.file_bytes = file_.size();
    graph_.source_tensors = graph_.tensors.size();
    graph_.inputs = TRY(ReadReferences(main, main.source->inputs(), false));
    graph_.outputs = TRY(ReadReferences(main, main.source->outputs(), false));
    TRY(ReadOutputNames(index));
    for (uint32_t i = 0; i < Count(main.source->operators()); ++i) {
      Node node = TRY(ReadNode(main, i));
      node.layer = i;
      graph_.layers.push_back({node.name, node.inputs, node.outputs});
      if (node.name == "CALL_ONCE") {
        TRY(ReadFirstRun(node));
      } else {
        graph_.nodes.push_back(std::move(node));
      }
    }
    return std::move(graph_);
  }

 private:
  // A subgraph, and where its tensors are among the graph's.
  struct Scope {
    const tflite::Subgraph* source;
    int32_t first_tensor;
  };

  Result<uint32_t> ChooseSubgraph(std::string_view signature) {
    for (size_t i = 0; i < Count(model_.signatures()); ++i) {
      graph_.signatures.push_back(NameIn(model_.signatures()->Get(i)->name()));
    }
    if (signature.empty()) return 0;
    const auto found = std::ranges::find(graph_.signatures, signature);
    if (found == graph_.signatures.end()) {
      return Fail(EINVAL, "--signature names \"{}\", but the model has {}", Printable(signature),
                  graph_.signatures.empty() ? "no signatures" : ShortList(graph_.signatures));
    }
    return model_.signatures()->Get(found - graph_.signatures.begin())->subgraph();
  }

  Status ReadOutputNames(uint32_t subgraph) {
    for (size_t i = 0; i < Count(model_.signatures()); ++i) {
      const tflite::Signature& signature = *model_.signatures()->Get(i);
      if (signature.subgraph() != subgraph) continue;
      TRY(CountReferences(Count(signature.outputs())));
      for (size_t k = 0; k < Count(signature.outputs()); ++k) {
        const tflite::NamedTensor& output = *signature.outputs()->Get(k);
        if (output.index() >= graph_.source_tensors) continue;
        graph_.named_by_signature.emplace_back(NameIn(output.name()), output.index());
      }
    }
    return {};
  }

  Result<Scope> Enter(uint32_t index) {
    if (index >= Count(model_.subgraphs())) return Damaged(fmt::format("it lacks graph {}", index));
    const Scope scope{model_.subgraphs()->Get(index), static_cast<int32_t>(graph_.tensors.size())};
    operators_ += Count(scope.source->operators());
    if (operators_ > kMaxOperators) {
      return Unfit("the model has {} operators, and the limit is {}; split it", operators_,
                   kMaxOperators);
    }
    TRY(CountReferences(Count(scope.source->tensors())));
    for (size_t i = 0; i < Count(scope.source->tensors()); ++i) {
      graph_.Add(TRY(ReadTensor(*scope.source->tensors()->Get(i), static_cast<int32_t>(i))));
    }
    return scope;
  }

  // Puts the nodes of the subgraph that CALL_ONCE names in its place.
  Status ReadFirstRun(const Node& call) {
    const uint32_t index = call.options.Int(0);
    if (!called_.insert(index).second) return {};
    const Scope scope = TRY(Enter(index));
    for (uint32_t i = 0; i < Count(scope.source->operators()); ++i) {
      Node& node = graph_.nodes.emplace_back(TRY(ReadNode(scope, i)));
      node.layer = call.layer;
      node.runs_once = true;
    }
    return {};
  }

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

  Result<Tensor> ReadTensor(const tflite::Tensor& source, int32_t number) const {
    const ByteView data = TRY(ReadBuffer(source.buffer()));
    Tensor tensor{.number = number,
                  .name = NameIn(source.name()),
                  .type = ElementType{source.type()},
                  .shape = DimsIn(source.shape()),
                  .data = data};
    if (const tflite::Quantization* quantization = source.quantization()) {
      tensor.scales = BytesIn(quantization->scales());
      tensor.zero_points = BytesIn(quantization->zero_points());
      tensor.scale_axis = quantization->axis();
      if (quantization->other_scheme() != 0) tensor.oddity = "quantized by a custom scheme";
    }
    if (source.sparsity() != nullptr) tensor.oddity = "sparse";
    if (tensor.shape.size() > kMaxRank) tensor.oddity = "of a rank above 8";
    const Dims signature = DimsIn(source.shape_signature());
    for (size_t i = 0; i < tensor.shape.size(); ++i) {
      if (tensor.shape[i] < 0 || (i < signature.size() && signature[i] < 0)) {
        tensor.free_axes |= 1U << i;
      }
      if (tensor.shape[i] < 0) tensor.shape[i] = 1;
    }
    if (source.is_variable()) {
      tensor.source = Tensor::Source::kState;
      if (!data.empty()) tensor.oddity = "both a variable and a constant";
    } else if (!data.empty()) {
      tensor.source = Tensor::Source::kConstant;
    }
    if (data.empty() || tensor.oddity != nullptr) return tensor;
    const int64_t bytes = Elements(tensor.shape) * SizeOf(tensor.type);
    if (std::ssize(data) < bytes) {
      return Damaged(fmt::format("tensor {} has {} of its {} bytes", number, data.size(), bytes));
    }
    if (SizeOf(tensor.type) != 0) tensor.data = data.first(bytes);
    return tensor;
  }

  Status CountReferences(size_t count) {
    references_ += count;
    if (references_ <= kMaxReferences) return {};
    return Unfit("the model has more than {} tensors and operands; split it", kMaxReferences);
  }

  Result<std::vector<int32_t>> ReadReferences(const Scope& scope, List<int32_t> list,
                                              bool may_omit) {
    TRY(CountReferences(Count(list)));
    std::vector<int32_t> indices(Count(list), -1);
    for (size_t i = 0; i < indices.size(); ++i) {
      const int32_t index = list->Get(i);
      if (index == -1 && may_omit) continue;
      if (index < 0 || std::cmp_greater_equal(index, Count(scope.source->tensors()))) {
        return Damaged(fmt::format("it lacks tensor {}", index));
      }
      indices[i] = scope.first_tensor + index;
    }
    return indices;
  }

  Result<Node> ReadNode(const Scope& scope, uint32_t index) {
    const tflite::Operator& source = *scope.source->operators()->Get(index);
    if (source.code_index() >= Count(model_.codes())) {
      return Damaged(fmt::format("it lacks operator code {}", source.code_index()));
    }
    Node node{.name = OperatorName(*model_.codes()->Get(source.code_index())),
              .custom_options = BytesIn(source.custom_options())};
    TRY(CheckOriginal(node));
    if (const auto* table = reinterpret_cast<const std::byte*>(source.options())) {
      node.options = Options(source.options_tag(), file_, table - file_.data());
      if (!node.options.IsSound()) return Damaged("an option lies past its end");
    }
    node.inputs = TRY(ReadReferences(scope, source.inputs(), true));
    node.outputs = TRY(ReadReferences(scope, source.outputs(), false));
    node.intermediates = TRY(ReadReferences(scope, source.intermediates(), true));
    return node;
  }

  ByteView file_;
  const tflite::Model& model_;
  Graph graph_;
  std::set<uint32_t> called_;
  size_t operators_ = 0;
  size_t references_ = 0;
};

}  // namespace

bool IsTflite(ByteView bytes) {
  return bytes.size() >= 8 && tflite::ModelBufferHasIdentifier(bytes.data());
}

bool IsSourceModel(ByteView bytes) { return IsTflite(bytes) || IsCircle(bytes); }

Result<Graph> ReadGraph(ByteView file, std::string_view signature) {
  if (IsCircle(file)) {
    return Unfit(
        "this is a .circle model, the format of Samsung's ONE compiler; bring the original from "
        "before ONE, as a quantized .tflite");
  }
  if (!IsTflite(file)) {
    if (const auto format = FormatOf(file)) {
      return Fail(EINVAL, "not a .tflite model, but {}", *format);
    }
    return Fail(EINVAL,
                "not a .tflite model (no TFL3 mark); TensorFlow's TFLiteConverter makes one");
  }
  if (file.size() > kMaxTfliteBytes) return Fail(EFBIG, "the .tflite file exceeds 2 GiB");
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file.data()), file.size());
  if (!tflite::VerifyModelBuffer(verifier)) {
    return Damaged("it is cut short, or its tables are bad");
  }
  return GraphReader(file).Read(signature);
}

}  // namespace trinity::model
