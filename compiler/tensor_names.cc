#include "compiler/tensor_names.h"

#include "compiler/wording.h"

namespace trinity::model {
namespace {

std::string_view FirstPart(std::string_view name) { return name.substr(0, name.find(';')); }

bool IsPlainWord(std::string_view name) {
  constexpr size_t kMostBytes = 160;
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-./:").find(c) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= kMostBytes && name[0] != '-' &&
         std::ranges::all_of(name, is_plain);
}

}  // namespace

TensorNames::TensorNames(const Graph& graph) : graph_(graph) {
  for (const Tensor& tensor : std::span(graph.tensors).first(graph.source_tensors)) {
    indices_[0][tensor.name].push_back(tensor.number);
    indices_[2][FirstPart(tensor.name)].push_back(tensor.number);
  }
  for (const auto& [name, number] : graph.named_by_signature) indices_[1][name] = {number};
}

Result<int32_t> TensorNames::Find(std::string_view name) const {
  const bool is_marked = name.starts_with('@');
  const uint64_t number = ParseUnsigned(name.substr(is_marked ? 1 : 0)).value_or(UINT64_MAX);
  const bool is_number = number < graph_.source_tensors;
  if (is_number && is_marked) return static_cast<int32_t>(number);
  for (const Index& index : indices_) {
    const auto found = index.find(name);
    if (found == index.end() || name.empty()) continue;
    if (found->second.size() == 1) return found->second[0];
    return Fail(EINVAL, "tensors {} are all called \"{}\"", ShortList(found->second),
                Printable(name));
  }
  if (is_number) return static_cast<int32_t>(number);
  return Fail(EINVAL,
              "\"{}\" is asked for, but the model has no such tensor (`triv2 inspect` shows "
              "each layer under the name of its output)",
              Printable(name));
}

std::string TensorNames::NameOf(int32_t number) const {
  const std::string_view name = FirstPart(graph_.tensors[number].name);
  if (IsPlainWord(name) && Find(name) == number) return std::string(name);
  return fmt::format("{}{}", Find(std::to_string(number)) == number ? "" : "@", number);
}

}  // namespace trinity::model
