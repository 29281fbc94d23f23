// Gathers all that is wrong with a model, so that the user learns it in one go.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/graph.h"

namespace trinity::model {

// A sentence that names the way in which a model is quantized only in part, or nothing.
std::string DescribePartialQuantization(const Graph& graph);

class Refusals {
 public:
  void AddNode(const Node& node, const Error& error);

  bool empty() const { return lines_.empty(); }
  const std::set<uint32_t>& layers() const { return layers_; }
  // The first fault of one of those layers.
  const std::string& ReasonOf(uint32_t layer) const { return reasons_.at(layer); }

  // The faults, and their remedies. Operators of one kind with one fault share a line.
  std::string Text(std::string_view quantizing_advice) const;

 private:
  struct Line {
    std::string operator_name;
    std::string reason;
    std::vector<uint32_t> layers;
  };

  Line& LineFor(const std::string& operator_name, const Error& error);

  std::vector<Line> lines_;
  std::map<std::pair<std::string, std::string>, size_t> line_numbers_;
  std::set<uint32_t> layers_;
  std::map<uint32_t, std::string> reasons_;
  bool needs_quantizing_ = false;
  bool needs_changing_ = false;
};

}  // namespace trinity::model
