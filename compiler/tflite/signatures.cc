#include "compiler/tflite/signatures.h"

#include <map>
#include <set>

#include "base/text.h"
#include "compiler/tflite/fields.h"
#include "compiler/tflite/operators.h"

namespace trinity::model::tflite {
namespace {

using VariableName = std::pair<std::string_view, std::string_view>;  // the container comes first

std::set<VariableName> WrittenIn(const Graph& graph) {
  std::map<int32_t, VariableName> handles;
  std::set<VariableName> written;
  for (const Node& node : graph.nodes) {
    if (const auto* variable = std::get_if<VariableOptions>(&node.options)) {
      for (const int32_t output : node.outputs) {
        handles[output] = {variable->container, variable->name};
      }
    } else if (node.kind == OperatorKind::kAssignVariable && !node.runs_once &&
               !node.inputs.empty() && handles.contains(node.inputs[0])) {
      written.insert(handles[node.inputs[0]]);
    }
  }
  return written;
}

std::set<VariableName> ReadIn(const schema::Model& model, const schema::Subgraph& subgraph) {
  std::map<int32_t, VariableName> handles;
  std::set<VariableName> read;
  for (size_t i = 0; i < Count(subgraph.operators()); ++i) {
    const schema::Operator& op = *subgraph.operators()->Get(i);
    if (op.code_index() >= Count(model.codes())) continue;
    const schema::VarHandle* variable = op.options_as_VarHandle();
    if (variable != nullptr && Count(op.outputs()) > 0) {
      handles[op.outputs()->Get(0)] = {NameIn(variable->container()), NameIn(variable->name())};
    } else if (BuiltinOf(*model.codes()->Get(op.code_index())) == schema::Builtin::READ_VARIABLE &&
               Count(op.inputs()) > 0 && handles.contains(op.inputs()->Get(0))) {
      read.insert(handles[op.inputs()->Get(0)]);
    }
  }
  return read;
}

}  // namespace

Status RefuseSharedWrites(const schema::Model& model, uint32_t subgraph, const Graph& graph) {
  std::map<uint32_t, std::string_view> others;
  for (size_t i = 0; i < Count(model.signatures()); ++i) {
    const schema::Signature& signature = *model.signatures()->Get(i);
    if (signature.subgraph() != subgraph) others[signature.subgraph()] = NameIn(signature.name());
  }
  const std::set<VariableName> written = WrittenIn(graph);
  if (others.empty() || written.empty()) return {};
  // A graph that is no signature's own may be the body of another's loop.
  for (uint32_t index = 0; index < Count(model.subgraphs()); ++index) {
    if (index == subgraph) continue;
    for (const VariableName& variable : ReadIn(model, *model.subgraphs()->Get(index))) {
      if (!written.contains(variable)) continue;
      return Unfit(
          "this signature writes the variable \"{}\", which {} reads, but compiled models share no "
          "state; export a model that takes the variable as an input and gives it as an output",
          Printable(variable.second),
          others.contains(index) ? fmt::format("the signature \"{}\"", Printable(others[index]))
                                 : "another graph");
    }
  }
  return {};
}

}  // namespace trinity::model::tflite
