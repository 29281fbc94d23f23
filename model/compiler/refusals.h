// Gathers all that is wrong with a model, so that the user learns it in one go.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"

namespace trinity::model {

class Refusals {
 public:
  void AddOperator(const std::string& name, size_t index, const Error& error);
  // For a fault of no operator.
  void Add(const Error& error);

  // Fails with ENOTSUP if anything was added. Operators of one kind with one fault share a line.
  Status Verdict() const;

 private:
  struct Line {
    std::string operator_name;
    std::string reason;
    std::vector<size_t> indices;
  };

  Line& LineFor(const std::string& operator_name, const Error& error);

  std::vector<Line> lines_;
  std::map<std::pair<std::string, std::string>, size_t> line_numbers_;
  bool needs_quantizing_ = false;
  bool needs_changing_ = false;
};

}  // namespace trinity::model
