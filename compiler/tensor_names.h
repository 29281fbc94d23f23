// How users name tensors: by the name in the file, by the part of it before the first
// semicolon, which is what listings show, by a signature's name, or by number. Models from ONNX
// have numbers for names, so a name goes first, and "@12" always means tensor 12.
#pragma once

#include <map>

#include "compiler/graph.h"

namespace trinity::model {

class TensorNames {
 public:
  explicit TensorNames(const Graph& graph);

  // Fails with EINVAL if `name` stands for no tensor, or for several.
  Result<int32_t> Find(std::string_view name) const;

  // What Find takes for this tensor of the source model. A shell needs no quotes for it.
  std::string NameOf(int32_t number) const;

 private:
  using Index = std::map<std::string_view, std::vector<int32_t>>;

  const Graph& graph_;
  std::array<Index, 3> indices_;  // the first that has a name decides
};

}  // namespace trinity::model
