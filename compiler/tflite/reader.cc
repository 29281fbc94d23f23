#include "compiler/tflite/reader.h"

#include <array>
#include <set>

#include "base/text.h"
#include "compiler/compiler.h"
#include "compiler/tflite/fields.h"
#include "compiler/tflite/metadata.h"
#include "compiler/tflite/operators.h"
#include "compiler/tflite/signatures.h"
#include "compiler/wording.h"

namespace trinity::model::tflite {
namespace {

constexpr size_t kMaxOperators = 65536;
// Tables may share their lists and names, so a small file could otherwise stand for a huge graph.
constexpr size_t kMaxReferences = size_t{1} << 20;

Failure DamagedFile(const Dialect& dialect, const std::string& what) {
  return Fail(EINVAL, "the {} file is damaged: {}; download or convert it again", dialect.extension,
              what);
}

flatbuffers::Verifier VerifierOf(ByteView file) {
  return {reinterpret_cast<const uint8_t*>(file.data()), file.size()};
}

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
      Foreign{"custom NeutronGraph", "NXP's Neutron", "neutron-converter"},
  };
  const auto* foreign = std::ranges::find(kForeign, node.name(), &Foreign::operator_name);
  if (foreign == kForeign.end()) return {};
  return Unfit("the model is already compiled for {}; bring the original .tflite from before {}",
               foreign->target, foreign->compiler);
}

// A file has no bytes to mark an empty constant with, such as the shape of a scalar.
void MarkEmptyConstants(Graph& graph) {
  std::vector<bool> is_given(graph.tensors.size());
  for (const int32_t input : graph.inputs) is_given[input] = true;
  for (const Node& node : graph.nodes) {
    for (const int32_t output : node.outputs) is_given[output] = true;
  }
  for (size_t i = 0; i < is_given.size(); ++i) {
    Tensor& tensor = graph.tensors[i];
    if (!is_given[i] && tensor.source == Tensor::Source::kNone && Elements(tensor.shape) == 0) {
      tensor.source = Tensor::Source::kConstant;
    }
  }
}

bool AreCodedAlike(const Tensor& first, const Tensor& second) {
  return first.type == second.type && first.scale_count() == second.scale_count() &&
         first.scale(0) == second.scale(0) && first.zero_point(0) == second.zero_point(0);
}

class GraphReader {
 public:
  GraphReader(ByteView file, const Dialect& dialect)
      : file_(file), dialect_(dialect), model_(*schema::GetModel(file.data())) {}

  CompileResult<Graph> Read(std::string_view signature) && {
    if (model_.version() != dialect_.version) {
      return Unfit("the {} file has schema version {}, not {}; convert it again",
                   dialect_.extension, model_.version(), dialect_.version);
    }
    const Result<uint32_t> index = ChooseSubgraph(signature);
    if (!index) return FailWith(index.error(), {"choose one that it has", Setting::kSignature});
    TRY(ReadMain(*index));
    TRY(RefuseSharedWrites(model_, *index, graph_));
    MarkEmptyConstants(graph_);
    ReadMetadata();
    ReadMeanings(file_, *index, graph_);
    return std::move(graph_);
  }

 private:
  // A subgraph, and where its tensors are among the graph's.
  struct Scope {
    const schema::Subgraph* source;
    std::vector<int32_t> tensors;
  };

  Failure Damaged(const std::string& what) const { return DamagedFile(dialect_, what); }

  Result<uint32_t> ChooseSubgraph(std::string_view signature) {
    for (size_t i = 0; i < Count(model_.signatures()); ++i) {
      graph_.signatures.push_back(NameIn(model_.signatures()->Get(i)->name()));
    }
    if (signature.empty()) return 0;
    const auto found = std::ranges::find(graph_.signatures, signature);
    if (found == graph_.signatures.end()) {
      return Fail(EINVAL, "the signature \"{}\" is asked for, but the model has {}",
                  Printable(signature),
                  graph_.signatures.empty() ? "no signatures" : ShortList(graph_.signatures));
    }
    graph_.signature = *found;
    return model_.signatures()->Get(found - graph_.signatures.begin())->subgraph();
  }

  Status ReadMain(uint32_t index) {
    const Scope main = TRY(Enter(index));
    graph_.file_bytes = file_.size();
    graph_.source_tensors = graph_.tensors.size();
    graph_.inputs = TRY(ReadReferences(main, main.source->inputs(), false));
    graph_.outputs = TRY(ReadReferences(main, main.source->outputs(), false));
    TRY(ReadSignatureNames(index));
    for (uint32_t i = 0; i < Count(main.source->operators()); ++i) {
      const schema::Operator& source = *main.source->operators()->Get(i);
      graph_.AddLayer(TRY(ReadNode(main, source)));
      if (dialect_.builtin_of(*model_.codes()->Get(source.code_index())) ==
          schema::Builtin::CALL_ONCE) {
        graph_.nodes.pop_back();
        TRY(ReadFirstRun(source.options_as_CallOnce(), i));
      } else {
        TRY(ExpandComposite(source, 0));
      }
    }
    return {};
  }

  // The model runs without its metadata, so an entry that leads nowhere is left out.
  void ReadMetadata() {
    for (size_t i = 0; i < Count(model_.metadata()); ++i) {
      const schema::NamedIndex& entry = *model_.metadata()->Get(i);
      if (const Result<ByteView> contents = ReadBuffer(entry.index())) {
        graph_.metadata.emplace_back(NameIn(entry.name()), *contents);
      }
    }
  }

  Status ReadSignatureNames(uint32_t subgraph) {
    for (size_t i = 0; i < Count(model_.signatures()); ++i) {
      const schema::Signature& signature = *model_.signatures()->Get(i);
      if (signature.subgraph() != subgraph) continue;
      TRY(CountReferences(Count(signature.inputs()) + Count(signature.outputs())));
      for (size_t k = 0; k < Count(signature.inputs()); ++k) NameEdge(*signature.inputs()->Get(k));
      for (size_t k = 0; k < Count(signature.outputs()); ++k) {
        const schema::NamedIndex& output = *signature.outputs()->Get(k);
        if (output.index() >= graph_.source_tensors) continue;
        NameEdge(output);
        graph_.named_by_signature.emplace_back(NameIn(output.name()), output.index());
      }
    }
    return {};
  }

  void NameEdge(const schema::NamedIndex& edge) {
    if (edge.index() >= graph_.source_tensors) return;
    std::string_view& name = graph_.tensors[edge.index()].signature_name;
    if (name.empty()) name = NameIn(edge.name());
  }

  Result<Scope> Enter(uint32_t index) {
    if (index >= Count(model_.subgraphs())) return Damaged(fmt::format("it lacks graph {}", index));
    Scope scope{model_.subgraphs()->Get(index)};
    operators_ += Count(scope.source->operators());
    if (operators_ > kMaxOperators) {
      return Unfit("the model has {} operators, and the limit is {}; split it", operators_,
                   kMaxOperators);
    }
    TRY(CountReferences(Count(scope.source->tensors())));
    for (size_t i = 0; i < Count(scope.source->tensors()); ++i) {
      const auto number = static_cast<int32_t>(graph_.tensors.size());
      scope.tensors.push_back(
          graph_.Add(TRY(ReadTensor(*scope.source->tensors()->Get(i), number))));
    }
    return scope;
  }

  // Puts the nodes of the subgraph that CALL_ONCE names in its place.
  Status ReadFirstRun(const schema::CallOnce* call, uint32_t layer) {
    if (call == nullptr) return Damaged("a CALL_ONCE names no graph");
    const uint32_t index = call->subgraph();
    if (!called_.insert(index).second) return {};
    const Scope scope = TRY(Enter(index));
    for (uint32_t i = 0; i < Count(scope.source->operators()); ++i) {
      Node& node =
          graph_.nodes.emplace_back(TRY(ReadNode(scope, *scope.source->operators()->Get(i))));
      node.layer = layer;
      node.runs_once = true;
    }
    return {};
  }

  // If the latest node, which was read from `source`, is a STABLEHLO_COMPOSITE, puts the nodes of
  // its decomposition in its place.
  Status ExpandComposite(const schema::Operator& source, int depth) {
    constexpr int kMostDepth = 16;
    const schema::Composite* composite = source.more_options_as_Composite();
    if (composite == nullptr || BuiltinOf(*model_.codes()->Get(source.code_index())) !=
                                    schema::Builtin::STABLEHLO_COMPOSITE) {
      return {};
    }
    if (depth == kMostDepth) {
      return Unfit("its composites are nested more than {} deep", kMostDepth);
    }
    const Node call = graph_.nodes.back();
    Scope scope = TRY(Enter(composite->decomposition()));
    const std::vector<int32_t> inputs = TRY(ReadReferences(scope, scope.source->inputs(), false));
    const std::vector<int32_t> outputs = TRY(ReadReferences(scope, scope.source->outputs(), false));
    const auto agree = [&](int32_t outer, int32_t inner) {
      return outer >= 0 && AreCodedAlike(graph_.tensors[outer], graph_.tensors[inner]);
    };
    if (!std::ranges::equal(call.inputs, inputs, agree) ||
        !std::ranges::equal(call.outputs, outputs, agree)) {
      graph_.nodes.back().options =
          UnknownOptions{call.name(), "its decomposition differs from it in its types or scales"};
      return {};
    }
    graph_.nodes.pop_back();
    for (size_t i = 0; i < inputs.size(); ++i) {
      scope.tensors[scope.source->inputs()->Get(i)] = call.inputs[i];
    }
    for (uint32_t i = 0; i < Count(scope.source->operators()); ++i) {
      const schema::Operator& inner = *scope.source->operators()->Get(i);
      graph_.nodes.emplace_back(TRY(ReadNode(scope, inner))).layer = call.layer;
      TRY(ExpandComposite(inner, depth + 1));
    }
    // A cast to the same type takes no instruction. The result may be an input or a constant.
    for (size_t i = 0; i < outputs.size(); ++i) {
      graph_.nodes.push_back({.kind = OperatorKind::kCast,
                              .inputs = {scope.tensors[scope.source->outputs()->Get(i)]},
                              .outputs = {call.outputs[i]},
                              .layer = call.layer});
    }
    return {};
  }

  Result<ByteView> ReadBuffer(uint32_t index) const {
    if (index == 0) return ByteView{};
    if (index >= Count(model_.buffers())) return Damaged(fmt::format("it lacks buffer {}", index));
    const schema::Buffer& buffer = *model_.buffers()->Get(index);
    if (buffer.offset() <= 1) return BytesIn(buffer.data());
    if (!RangeFits(buffer.offset(), buffer.size(), file_.size())) {
      return Damaged(fmt::format("buffer {} lies past its end", index));
    }
    return file_.subspan(buffer.offset(), buffer.size());
  }

  Result<Tensor> ReadTensor(const schema::Tensor& source, int32_t number) const {
    const ByteView data = TRY(ReadBuffer(source.buffer()));
    Tensor tensor{.number = number,
                  .name = NameIn(source.name()),
                  .type = TypeOf(source.type()),
                  .shape = DimsIn(source.shape()),
                  .data = data};
    if (const schema::Quantization* quantization = source.quantization()) {
      tensor.scales = BytesIn(quantization->scales());
      tensor.zero_points = BytesIn(quantization->zero_points());
      tensor.scale_axis = quantization->axis();
      if (quantization->other_scheme() != 0) tensor.oddity = "quantized by a custom scheme";
    }
    if (const char* oddity = dialect_.oddity_of != nullptr ? dialect_.oddity_of(source) : nullptr) {
      tensor.oddity = oddity;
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
      indices[i] = scope.tensors[index];
    }
    return indices;
  }

  Result<Node> ReadNode(const Scope& scope, const schema::Operator& source) {
    if (source.code_index() >= Count(model_.codes())) {
      return Damaged(fmt::format("it lacks operator code {}", source.code_index()));
    }
    // The verifier passes over the tables of options that our schema does not list.
    const auto* options = static_cast<const flatbuffers::Table*>(source.options());
    if (flatbuffers::Verifier verifier = VerifierOf(file_);
        options != nullptr && !options->VerifyTableStart(verifier)) {
      return Damaged("a table of options lies past its end");
    }
    const schema::OperatorCode& code = *model_.codes()->Get(source.code_index());
    Node node = ReadOperator(dialect_.builtin_of(code), code, source);
    TRY(CheckOriginal(node));
    node.inputs = TRY(ReadReferences(scope, source.inputs(), true));
    node.outputs = TRY(ReadReferences(scope, source.outputs(), false));
    node.intermediates = TRY(ReadReferences(scope, source.intermediates(), true));
    return node;
  }

  ByteView file_;
  const Dialect& dialect_;
  const schema::Model& model_;
  Graph graph_;
  std::set<uint32_t> called_;
  size_t operators_ = 0;
  size_t references_ = 0;
};

}  // namespace

bool HasMark(ByteView file) {
  return file.size() >= 8 && schema::ModelBufferHasIdentifier(file.data());
}

CompileResult<Graph> Read(ByteView file, std::string_view signature) {
  return Read(file, signature, {".tflite", 3, BuiltinOf});
}

CompileResult<Graph> Read(ByteView file, std::string_view signature, const Dialect& dialect) {
  if (file.size() > kMaxTfliteBytes) {
    return Fail(EFBIG, "the {} file exceeds 2 GiB", dialect.extension);
  }
  if (!VerifierOf(file).VerifyBuffer<schema::Model>(nullptr)) {
    return DamagedFile(dialect, "it is cut short, or its tables are bad");
  }
  return GraphReader(file, dialect).Read(signature);
}

}  // namespace trinity::model::tflite
